//! Conversations. Each line has a command, `=>`, and a part of the reply, in which `¶` ends a line.

use tercet::Format;

use super::{World, debug, say};

#[track_caller]
fn converse(format: Format, program: &str, talk: &str) {
    let mut debugger = debug(format, program, &World::default());
    for line in talk.lines() {
        let (command, expected) = line.split_once(" => ").unwrap();
        let reply = say(&mut debugger, command);
        assert!(reply.contains(&expected.replace('¶', "\n")), "{}, but got:\n{reply}", line.trim());
    }
}

#[test]
fn next_and_finish_follow_the_words_of_bund() {
    let talk = "step 4 => 4:3
        next => 5:1
        break down => line 1
        continue => 1:9
        continue => 1:9
        where => #2 <top> at test:5:3
        delete => all
        finish => finished";
    converse(Format::Bund, ":down { :> n\n  0 n > { 1 n - down } if\n} register\n3 down\n2 down", talk);
}

#[test]
fn next_and_finish_follow_the_jumps_of_hec() {
    let talk = "step 6 => PUSHQ
        where => #1 main at test:15:
        back => JMP
        next => test:17:
        back => test:54:
        rewind => step 0
        break multiply => line 46
        continue => test:46:
        delete 1 => deleted
        finish => test:46:
        l n => argument n";
    converse(Format::Asm, include_str!("../../samples/hec/factorial.asm"), talk);
}

#[test]
fn next_and_finish_follow_both_kinds_of_call_of_octopus() {
    let talk = "step 2 => call
        next => test:8:
        break second => line 16
        rewind => breakpoint 1
        where => #1 first at test:13
        finish => test:14:
        finish => test:8:";
    converse(Format::Oct, include_str!("../../samples/octopus/calls.oct"), talk);
    let talk = "step => nop
        where => #1 <top>
        finish => hlt
        where => #0 <top>";
    converse(Format::Oct, "jsr sub\nhlt\nsub: nop\njmp r6", talk);
}

#[test]
fn a_watch_stops_after_a_change_and_on_the_way_back_before_it() {
    let talk = "watch x => unset
        continue => unset → 1¶step 3
        continue => 1 → 2¶step 9
        rewind => 1 → 2¶step 8
        rewind => step 2";
    converse(Format::Bund, ":x 1 var  :x 1 var  :x 2 var  0", talk);
    let talk = "watch $r2 => is 0
        continue => 0 → 7¶step 2
        print r2 => r2 = 7
        continue => INT 3¶step 3
        watch *30 2 => watch 2
        continue => finished";
    converse(Format::Asm, "NOP\nLBI $R2,7\nNOP\nINT 3\nDI\nINT 3\nHALT", talk);
    let talk = "watch *99 => 0x00
        continue => 0x00 → 0x05¶step 2";
    converse(Format::Oct, "mov 5, r0\nmov r0, [ 99 ]\nnop", talk);
}

#[test]
fn a_local_can_be_printed_however_long_it_is_but_not_watched() {
    let talk = "watch xs => is a local
        watch :xs => unset
        print xs => no value
        break 2 => line 2
        continue => breakpoint
        print xs => xs = List of 900000: 0, 1, 2, 3, 4 …
        print m => m = Map of 2: \"few\":[1], \"many\":List … …";
    converse(Format::Bund, "0 900000 range :> xs  dict :few [ 1 ] set :many xs set :> m\nxs m", talk);
}

#[test]
fn a_fault_stops_before_its_instruction_with_the_operands_in_place() {
    let talk = "continue => fault:
        state => step 2 at test:1:5: CALL /¶stack main:¶  2 = 7¶  1 = 0¶empty: workbench, call stack, locals
        step => fault:
        back => step 1";
    converse(Format::Bund, "0 7 /", talk);
}

#[test]
fn rows_of_memory_that_are_alike_take_one_line() {
    converse(Format::Oct, "hlt", "state => 00  (each row to F0)¶ports:¶  00 = FF");
}
