//! HEC, the 64-bit register machine of Bill Blunden's *Virtual Machine Design and Implementation in C/C++*,
//! with a group of stack instructions added.
//!
//! ```text
//! Source ─ assemble ─▶ Executable ─ Program::verify ─▶ Program ─ Hec::new ─▶ a Machine
//! ```
//!
//! ```
//! use std::sync::Arc;
//! use tercet_core::{Limits, Machine, Source, host::Capture};
//! use tercet_hec::{Hec, Layout, Program, Sizes, assemble};
//!
//! let source = Source::new("answer.asm", "LBI $R2,42\nLBI $R1,20\nINT 0\nHALT");
//! let executable = assemble(&source).unwrap().executable;
//! let layout = Layout::new(&executable, Sizes::default(), Limits::default().memory).unwrap();
//! let program = Program::verify(Arc::new(source).into(), executable, layout).unwrap();
//! let mut host = Capture::default();
//! Hec::new(Arc::new(program), Limits::default()).unwrap().run(&mut host, 100).unwrap();
//! assert_eq!(host.output, b"42");
//! ```

mod asm;
mod cpu;
mod debug;
mod disasm;
mod executable;
mod fault;
mod inspect;
mod instruction;
mod interrupts;
mod machine;
mod memory;
pub mod opcode;
mod origin;
mod program;
pub mod register;
mod symbols;
mod threaded;

pub use asm::{Assembly, assemble, assemble_within};
pub use cpu::Cpu;
pub use debug::Marks;
pub use disasm::disassemble;
pub use executable::Executable;
pub use instruction::Instruction;
pub use interrupts::{CallError, Guest, INTERRUPT_RESULTS};
pub use machine::{Break, Core, Hec, NativeTier};
pub use memory::{Layout, Memory, Sizes, sign_extend};
pub use origin::Origin;
pub use program::Program;
pub use symbols::{Kind, Symbol, Symbols};
