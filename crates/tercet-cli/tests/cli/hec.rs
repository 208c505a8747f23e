//! HEC's examples, and its ways to the host: links, sockets, processes and the time zone.

use std::io::{Read, Write};
use std::net::TcpListener;

use super::*;

/// Copies the first two arguments to the addresses in `$R10` and `$R11`, and puts a buffer at `$R12`.
const PROLOGUE: &str = "MOV $R10,$HS; LAI $R11,$HS,300; LAI $R12,$HS,600; LBI $R1,1; \
                        MOV $R3,$R10; INT 5; LBI $R2,1; MOV $R3,$R11; INT 5";

/// Runs `statements`, in which `SHOW $Rn` prints a register and a space.
fn guest(folder: &TempDir, statements: &str, options: &[&str]) -> Command {
    let expand = |statement: &str| match statement.strip_prefix("SHOW ") {
        Some(register) => {
            format!("MOV $R2,{register}\nLBI $R3,0\nLBI $R1,20\nINT 0\nLBI $R2,32\nLBI $R1,16\nINT 0\n")
        }
        None => format!("{statement}\n"),
    };
    let text: String = [PROLOGUE, statements, "HALT"].join("; ").split("; ").map(expand).collect();
    fs::write(folder.path().join("guest.asm"), text).unwrap();
    let mut command = tercet(&[&["run", "guest.asm"], options].concat());
    command.current_dir(folder);
    command
}

fn example(name: &str) -> String {
    format!("{}/../../examples/hec/{name}.asm", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_examples_run() {
    for (name, output) in [("hello", "Hello\n"), ("factorial", "2432902008176640000\n"), ("gcd", "21\n")] {
        run(&["run", &example(name)]).success().stdout(output);
    }
    let text = "0123456789".repeat(5000);
    let folder = folder_with(&[("from", &text)]);
    let copy = ["run", "--allow-read", ".", "--allow-write", ".", &example("copy"), "--", "from", "to"];
    run_in(&folder, &copy).success().stdout("50000\n");
    assert_eq!(fs::read_to_string(folder.path().join("to")).unwrap(), text);
}

#[test]
fn asm_overwrites_neither_its_source_nor_an_earlier_output_in_vain() {
    let folder = folder_with(&[("a.asm", "HALT"), ("bad.asm", "HALT 1"), ("bad.RUN", "earlier")]);
    run_in(&folder, &["asm", "a.asm", "-o", "./a.asm"]).code(2);
    run_in(&folder, &["asm", "bad.asm"]).code(3);
    assert_eq!(fs::read_to_string(folder.path().join("bad.RUN")).unwrap(), "earlier");
    run_in(&folder, &["asm", "a.asm", "--listing", "a.lst"]).success();
    assert_has(&fs::read_to_string(folder.path().join("a.lst")).unwrap(), &["0  2A", "HALT"]);
    run_in(&folder, &["hec", "--fuel", "1", "-S=1", "a.RUN", "--fuel", "x"]).success();
}

#[cfg(unix)]
#[test]
fn links_lead_no_further_than_the_grant() {
    let folder = folder_with(&[("secret", "kept")]);
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("box")).unwrap();
    for (target, link) in
        [("../secret", "box/out"), ("../new", "box/dangling"), ("..", "box/up"), ("box", "in")]
    {
        std::os::unix::fs::symlink(target, path(link)).unwrap();
    }
    let create = "MOV $R2,$R10; LBI $R3,1; LBI $R1,0; INT 0; SHOW $R4";
    let attempt = |name| finish(guest(&folder, create, &["--allow-write", "box", "--", name]));
    for name in ["box/out", "box/dangling", "box/up/secret", "box/missing/../../secret"] {
        assert_has(stderr(&attempt(name).code(1)), &["--allow-write", name]);
    }
    attempt("in/up/box/made").success().stdout("1 ");
    assert!(path("box/made").exists() && !path("new").exists());
    assert_eq!(fs::read_to_string(path("secret")).unwrap(), "kept");
}

#[test]
fn a_fault_still_flushes_files_and_releases_locks() {
    let folder = folder_with(&[]);
    let statements = "MOV $R2,$R11; LBI $R1,0; INT 10; MOV $R2,$R10; LBI $R3,1; INT 0; \
                      MOV $R2,$R4; LBI $R3,3; MOV $R4,$R10; LBI $R1,12; INT 0; INT 9";
    finish(guest(&folder, statements, &["--allow-write", ".", "--", "out", "lock"])).code(1);
    assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), "out");
    assert!(!folder.path().join("lock").exists());
}

#[test]
fn a_guest_talks_to_the_granted_port_only() {
    let (folder, server) = (folder_with(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = server.local_addr().unwrap().port();
    let echo = std::thread::spawn(move || {
        let (mut peer, mut word) = (server.accept().unwrap().0, [0; 4]);
        peer.read_exact(&mut word).unwrap();
        peer.write_all(&word.to_ascii_uppercase()).unwrap();
    });
    let statements = format!(
        "MOV $R2,$R10; LDI $R3,{port}; LBI $R1,2; INT 10; MOV $R2,$R4; MOV $R3,$R11; LBI $R4,4; LBI $R1,4; INT 10; \
         LBI $R1,5; INT 10; MOV $R13,$R5; INT 10; MOV $R14,$R5; LBI $R1,3; INT 10; \
         SHOW $R13; SHOW $R14; MOV $R2,$R11; LBI $R1,18; INT 0"
    );
    let with = |grant: String| {
        finish(guest(&folder, &statements, &["--allow-net", &grant, "--", "127.0.0.1", "ping"]))
    };
    assert_has(stderr(&with(format!("127.0.0.1:{}", port ^ 1)).code(1)), &["--allow-net"]);
    with(format!("localhost:{port}")).success().stdout("0 1 PING");
    echo.join().unwrap();
}

#[test]
fn a_guest_accepts_its_own_connection_and_a_timeout_ends_its_wait() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let statements = format!(
        "MOV $R2,$R10; LDI $R3,{port}; LBI $R1,9; INT 10; MOV $R13,$R4; LBI $R1,2; INT 10; \
         MOV $R2,$R13; MOV $R3,$R12; LBI $R1,10; INT 10; MOV $R2,$R12; LBI $R1,18; INT 0; \
         MOV $R2,$R13; MOV $R3,$R12; LBI $R1,10; INT 10"
    );
    let options = ["--allow-net", &format!("127.0.0.1:{port}"), "--timeout", "1s", "--", "127.0.0.1"];
    finish(guest(&folder_with(&[]), &statements, &options)).code(4).stdout("127.0.0.1");
}

/// Prints the status in `$R4`, and the string in the buffer.
const SHOW_STRING: &str = "SHOW $R4; MOV $R2,$R12; LBI $R1,18; INT 0";

#[test]
fn only_a_granted_host_is_looked_up() {
    let folder = folder_with(&[]);
    let look_up = |function: u8, grant: &str, host: &str| {
        let statements = format!("MOV $R2,$R10; MOV $R3,$R12; LBI $R1,{function}; INT 10; {SHOW_STRING}");
        finish(guest(&folder, &statements, &["--allow-net", grant, "--", host]))
    };
    look_up(7, "localhost:1", "localhost").success().stdout("0 127.0.0.1");
    assert_has(stderr(&look_up(7, "127.0.0.1:1", "localhost").code(1)), &["--allow-net", "localhost"]);
    for grant in ["localhost:1", "127.0.0.1:1"] {
        // What the loopback address is called depends on the system.
        let named = look_up(8, grant, "127.0.0.1").success();
        assert!(matches!(named.get_output().stdout[..], [b'0', b' ', _, ..]));
    }
    look_up(8, "localhost:1", "localhost").success().stdout("1 ");
    let ungranted = guest(&folder, "MOV $R2,$R10; LBI $R1,8; INT 10", &["--", "127.0.0.1"]);
    assert_has(stderr(&finish(ungranted).code(1)), &["--allow-net"]);
}

#[cfg(unix)]
#[test]
fn the_name_of_the_host_needs_a_grant_and_room_for_its_zero() {
    let folder = folder_with(&[]);
    let ask = |room: usize, options: &[&str]| {
        let statements = format!("MOV $R2,$R12; LDI $R3,{room}; LBI $R1,6; INT 10; {SHOW_STRING}");
        finish(guest(&folder, &statements, options))
    };
    let name = String::from_utf8(Command::new("uname").arg("-n").output().unwrap().stdout).unwrap();
    let name = name.trim_end();
    ask(name.len() + 1, &["--allow-env"]).success().stdout(format!("0 {name}"));
    ask(name.len(), &["--allow-env"]).success().stdout("1 ");
    assert_has(stderr(&ask(1 << 20, &["--allow-env"]).code(1)), &["address"]);
    assert_has(stderr(&ask(300, &[]).code(1)), &["--allow-env"]);
}

#[test]
fn a_refusal_to_read_and_write_names_each_missing_grant() {
    let folder = folder_with(&[]);
    for (options, needs) in [
        (&[][..], "needs --allow-read and --allow-write for"),
        (&["--allow-read", "."], "needs --allow-write for"),
        (&["--allow-write", "."], "needs --allow-read for"),
    ] {
        let options = [options, &["--", "file"]].concat();
        let refused = finish(guest(&folder, "MOV $R2,$R10; LBI $R3,3; LBI $R1,0; INT 0", &options));
        assert_has(stderr(&refused.code(1)), &[needs]);
    }
    assert!(!folder.path().join("file").exists());
}

#[cfg(unix)]
#[test]
fn the_log_spells_out_bytes_that_are_not_text() {
    let folder = folder_with(&[]);
    let log = || fs::read_to_string(folder.path().join("ERRORS.XML")).unwrap();
    let statements = "LDI $R2,0x01E93C; SD $R2,$R12; MOV $R2,$R12; LBI $R1,0; INT 1";
    finish(guest(&folder, statements, &["--error-log", "ERRORS.XML"])).code(1);
    assert_has(&log(), &[r"`&lt;\xE9\x01`"]);

    let mut missing = tercet(&["hec"]);
    missing
        .current_dir(&folder)
        .arg(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"\xE9.RUN"));
    finish(missing).code(3);
    assert_has(&log(), &[r"\xE9.RUN"]);
}

#[cfg(unix)]
#[test]
fn a_command_sees_the_environment_only_if_granted_and_ends_with_a_timeout() {
    let folder = folder_with(&[]);
    let shell = |options: &[&str]| {
        let statements =
            "MOV $R2,$R10; LBI $R1,0; INT 2; MOV $R2,$R4; LBI $R1,1; INT 2; MOV $R13,$R4; SHOW $R13";
        let mut command = guest(&folder, statements, &[&["--allow-run"], options].concat());
        command.env("WORD", "seen");
        finish(command)
    };
    shell(&["--", "echo $WORD"]).success().stdout("\n0 ");
    shell(&["--allow-env", "--", "echo $WORD"]).success().stdout("seen\n0 ");
    shell(&["--", "kill -9 $$"]).success().stdout("1 ");
    // A `sleep` that survived would keep the output open.
    shell(&["--timeout", "200ms", "--", "sleep 100; echo late"]).code(4).stdout("");
}

#[test]
fn local_time_is_utc_unless_the_environment_is_granted() {
    let statements = "LDI $R2,1500000000; MOV $R3,$R12; LBI $R1,4; INT 4; LBI $R1,2; INT 4; \
                      MOV $R2,$R3; MOV $R3,$R4; MOV $R4,$R5; MOV $R5,$R6; MOV $R6,$R7; MOV $R7,$R8; LBI $R1,3; INT 4; \
                      SHOW $R8; MOV $R2,$R12; LBI $R1,18; INT 0";
    let folder = folder_with(&[]);
    for (options, time) in [(&[][..], "Fri Jul 14 02:40:00"), (&["--allow-env"], "Thu Jul 13 22:40:00")] {
        let mut command = guest(&folder, statements, options);
        command.env("TZ", "EST5EDT,M3.2.0,M11.1.0");
        finish(command).success().stdout(format!("1500000000 {time} 2017"));
    }
}
