//! Removes the operations and block parameters whose results nothing needs.

use crate::optimised::ir::{End, Exit, ExitId, Function, Op, Reg, Register};

fn is_needed(op: &Op, live: &[bool]) -> bool {
    !op.kind.is_pure() || !op.exits.is_empty() || op.outputs.iter().any(|&output| live[output])
}

/// Whether anything needs each register.
fn live_registers(function: &Function, exits: &[Exit]) -> Vec<bool> {
    // Native code takes an earlier exit, whose own operation may be gone.
    let shared = |taken: &[ExitId]| -> Vec<Reg> {
        taken.iter().flat_map(|&exit| &exits[exits[exit].earliest].registers).copied().collect()
    };
    let mut live = vec![false; function.registers.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        let mut mark =
            |live: &mut [bool], register: Reg| changed |= !std::mem::replace(&mut live[register], true);
        for block in function.order.iter().rev().map(|&block| &function.blocks[block]) {
            block.end.inputs(exits).iter().for_each(|&input| mark(&mut live, input));
            if let End::Exit(exit) = block.end {
                shared(&[exit]).into_iter().for_each(|input| mark(&mut live, input));
            }
            if let End::Jump(target, arguments) = &block.end {
                for (&parameter, &argument) in function.blocks[*target].parameters.iter().zip(arguments) {
                    if live[parameter] {
                        mark(&mut live, argument);
                    }
                }
            }
            for op in block.ops.iter().rev() {
                if is_needed(op, &live) {
                    op.reads(exits).chain(shared(&op.exits)).for_each(|input| mark(&mut live, input));
                }
            }
        }
    }
    live
}

pub fn remove(function: &mut Function, exits: &[Exit]) {
    let live = live_registers(function, exits);
    // An address that only an exit needs must not set this unit apart from another machine's.
    for (register, _) in function.registers.iter_mut().zip(&live).filter(|&(_, live)| !live) {
        if let Register::Constant(word) = register {
            *word = 0;
        }
    }
    let is_live = |&register: &Reg| live[register];
    let kept: Vec<Vec<_>> =
        function.blocks.iter().map(|block| block.parameters.iter().map(is_live).collect()).collect();
    for (id, block) in function.blocks.iter_mut().enumerate() {
        block.ops.retain(|op| is_needed(op, &live));
        block.parameters.retain(|parameter| id == 0 || is_live(parameter));
        if let End::Jump(target, arguments) = &mut block.end {
            let mut kept = kept[*target].iter();
            arguments.retain(|_| kept.next() == Some(&true));
        }
    }
}
