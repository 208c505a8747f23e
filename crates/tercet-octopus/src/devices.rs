//! The ports, and what is behind them.

use tercet_core::{Host, HostError, Input};

use crate::SIZE;

const SPEAKER: u8 = 0;
const DIVISOR_HIGH: u8 = 1;
const DIVISOR_LOW: u8 = 2;
const LEDS: u8 = 3;
const PRINT_BYTE: u8 = 16;
const TAKE_BYTE: u8 = 17;
const INPUT_STATUS: u8 = 18;
const PRINT_NUMBER: u8 = 19;

/// The timer's ticks in a second.
pub(crate) const TIMER_RATE: u64 = 1_193_182;

/// The most bytes that one instruction prints.
const LONGEST_PRINT: u64 = 3;

#[derive(Clone, Debug)]
pub(crate) struct Devices {
    pub ports: [u8; SIZE],
    /// Speaker and LEDs start off, although their ports read FF.
    speaker: bool,
    leds: u8,
    input: Input,
    input_ended: bool,
    /// Console output that the machine has yet to pass on.
    pub printed: Vec<u8>,
    /// The most that `printed` may hold.
    pub room: u64,
    /// For each port, whether an embedder's device answers reads, and whether one takes writes.
    pub attached: [[bool; 2]; SIZE],
    /// The byte that such a device has just given or taken, for the instruction that stalled on it.
    pub exchanged: Option<u8>,
}

impl Default for Devices {
    fn default() -> Self {
        let (input, printed) = Default::default();
        Self {
            ports: [0xFF; SIZE],
            speaker: false,
            leds: 0,
            input,
            input_ended: false,
            printed,
            room: u64::MAX,
            attached: [[false; 2]; SIZE],
            exchanged: None,
        }
    }
}

impl Devices {
    /// None if the console needs [`Devices::await_input`] first, or an attached device has yet to answer.
    #[inline]
    pub fn read(&mut self, port: u8) -> Option<u8> {
        if self.attached[usize::from(port)][0] {
            return self.exchanged.take();
        }
        if !matches!(port, TAKE_BYTE | INPUT_STATUS) {
            return Some(self.ports[usize::from(port)]);
        }
        let Some(&byte) = self.input.buffered().first() else { return self.input_ended.then_some(0) };
        if port == INPUT_STATUS {
            return Some(1);
        }
        self.input.consume(1);
        Some(byte)
    }

    pub fn await_input(&mut self, host: &mut dyn Host) -> Result<(), HostError> {
        self.input_ended = !self.input.fill(host, 0)?;
        Ok(())
    }

    /// None if the console may have no room for it, or an attached device has yet to take it.
    #[inline(never)]
    pub fn write(&mut self, port: u8, value: u8) -> Option<()> {
        if self.attached[usize::from(port)][1] {
            return self.exchanged.take().map(|_| self.ports[usize::from(port)] = value);
        }
        if self.printed.len() as u64 + LONGEST_PRINT > self.room && matches!(port, PRINT_BYTE | PRINT_NUMBER)
        {
            return None;
        }
        self.ports[usize::from(port)] = value;
        match port {
            PRINT_BYTE => self.printed.push(value),
            PRINT_NUMBER => self.printed.extend(itoa::Buffer::new().format(value).bytes()),
            SPEAKER => self.speaker = value != 0,
            LEDS => self.leds = value & 0b111,
            _ => {}
        }
        Some(())
    }

    pub fn signals(&self) -> Signals {
        let divisor =
            u16::from_be_bytes([DIVISOR_HIGH, DIVISOR_LOW].map(|port| self.ports[usize::from(port)]));
        let divisor = if divisor == 0 { 1 << 16 } else { divisor.into() };
        Signals { divisor: self.speaker.then_some(divisor), leds: self.leds }
    }

    /// What an onlooker has noticed of one step, before which the signals were `earlier`.
    pub fn event(&self, earlier: Signals) -> Option<String> {
        let now = self.signals();
        if now.divisor != earlier.divisor {
            Some(format!("tone {}", now.tone()))
        } else if now.leds != earlier.leds {
            Some(format!("led {}", now.lights()))
        } else {
            let text: String = self.printed.iter().copied().map(escape).collect();
            (!text.is_empty()).then(|| format!("print \"{text}\""))
        }
    }
}

/// What can be heard and seen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signals {
    /// None while the speaker is off.
    pub divisor: Option<u64>,
    leds: u8,
}

impl Signals {
    pub fn tone(self) -> String {
        self.divisor.map_or("off".into(), |divisor| format!("{} Hz", (TIMER_RATE + divisor / 2) / divisor))
    }

    pub fn lights(self) -> String {
        let [scroll, num, caps] = [1, 2, 4].map(|bit| if self.leds & bit == 0 { "off" } else { "on" });
        format!("scroll={scroll} num={num} caps={caps}")
    }
}

fn escape(byte: u8) -> String {
    match byte {
        b'\n' | b'\t' | b'"' | b'\\' => byte.escape_ascii().to_string(),
        0x20..=0x7E => char::from(byte).into(),
        _ => format!("\\x{byte:02X}"),
    }
}
