//! The recording host. Each request reaches the real host once, and after that its reply is replayed.
//!
//! ```text
//! record   | kind of request: 1 | kind of reply: 1 | number: 8 | length: 8 | bytes |
//! ```

use tercet::host::Power;
use tercet::{Host, HostError, Interrupt, Limit, Reply, Request};

use super::spool::Spool;

const HEADER: u64 = 18;

const LIMITS: [Limit; 7] = [
    Limit::Fuel,
    Limit::Memory,
    Limit::Timeout,
    Limit::Output,
    Limit::Depth,
    Limit::Cancelled,
    Limit::ClosedPipe,
];

/// Ends each of some texts. UTF-8 has no such byte.
const TEXT_END: u8 = 0xFF;

type Answer = Result<Reply, HostError>;

/// How far a machine has got on the tape.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    replies: u64,
    /// Output is counted in bytes, since a machine may cut it into other pieces the next time.
    printed: u64,
}

pub struct Tape {
    pub host: Box<dyn Host>,
    pub interrupt: Interrupt,
    pub cursor: Cursor,
    /// Whether a new request is turned away, as during a pause.
    pub sealed: bool,
    /// Whether one has been. Its step can be made again later.
    pub turned_away: bool,
    /// Whether each request that may take long is turned away once, and whether the next has been.
    pub announces: bool,
    pub has_announced: bool,
    replies: Spool,
    printed: Spool,
}

impl Tape {
    pub fn new(host: Box<dyn Host>, interrupt: Interrupt) -> Self {
        let (cursor, replies, printed) = Default::default();
        Self {
            host,
            interrupt,
            cursor,
            sealed: false,
            turned_away: false,
            announces: false,
            has_announced: false,
            replies,
            printed,
        }
    }

    /// The last `most` bytes that had been printed at the cursor.
    pub fn printed(&mut self, most: u64) -> &[u8] {
        self.printed.read(self.cursor.printed.saturating_sub(most)..self.cursor.printed).unwrap_or_default()
    }

    fn record(&mut self, request: Request<'_>) -> Answer {
        let is_announced = self.announces && !self.sealed && may_take_long(request) && !self.has_announced;
        let is_paused = self.sealed || self.interrupt.is_cancelled() || is_announced;
        self.has_announced = is_announced || self.has_announced && self.sealed;
        let answer = if is_paused { Err(Limit::Cancelled.into()) } else { self.host.call(request) };
        if is_paused || answer == Err(Limit::Cancelled.into()) && can_start_over(request) {
            self.turned_away = true;
            return answer;
        }
        let texts;
        let (form, number, bytes): (u8, i64, &[u8]) = match &answer {
            Ok(Reply::Done) => (0, 0, &[]),
            Ok(Reply::Number(number)) => (1, *number, &[]),
            Ok(Reply::Bytes(bytes)) => (2, 0, bytes),
            Ok(Reply::Both(number, bytes)) => (3, *number, bytes),
            Ok(Reply::Texts(all)) => {
                texts = Vec::from_iter(all.iter().flat_map(|text| text.bytes().chain([TEXT_END])));
                (4, 0, &texts)
            }
            Err(HostError::Denied(text)) => (5, 0, text.as_bytes()),
            Err(HostError::Failed(text)) => (6, 0, text.as_bytes()),
            Err(HostError::Limit(limit)) => {
                (7, LIMITS.iter().take_while(|&other| other != limit).count() as i64, &[])
            }
            Err(HostError::Pending) => return self.record(request),
        };
        for part in
            [&[kind(request), form][..], &number.to_le_bytes(), &(bytes.len() as u64).to_le_bytes(), bytes]
        {
            self.replies.append(part);
        }
        self.cursor.replies = self.replies.end();
        answer
    }

    fn replay(&mut self, request: Request<'_>) -> Answer {
        let start = self.cursor.replies + HEADER;
        let header = self.replies.read(self.cursor.replies..start)?;
        let (form, [number, length]) =
            (header[1], [0, 1].map(|at| u64::from_le_bytes(header[2..].as_chunks().0[at])));
        if header[0] != kind(request) {
            return Err(HostError::Failed("the program has left the run that was recorded".into()));
        }
        self.cursor.replies = start + length;
        let bytes = self.replies.read(start..start + length)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        match form {
            0 => Ok(Reply::Done),
            1 => Ok(Reply::Number(number.cast_signed())),
            2 => Ok(Reply::Bytes(bytes.into())),
            3 => Ok(Reply::Both(number.cast_signed(), bytes.into())),
            4 => {
                let texts = bytes.split_inclusive(|&byte| byte == TEXT_END);
                Ok(Reply::Texts(texts.map(|ended| text(&ended[..ended.len() - 1])).collect()))
            }
            5 => Err(HostError::Denied(text(bytes))),
            6 => Err(HostError::Failed(text(bytes))),
            _ => Err(LIMITS[number as usize].into()),
        }
    }
}

impl Host for Tape {
    fn call(&mut self, request: Request<'_>) -> Answer {
        match request {
            Request::Write(stream, bytes) => {
                let known = bytes.len().min((self.printed.end() - self.cursor.printed) as usize);
                if self.sealed && known < bytes.len() {
                    return Err(Limit::Cancelled.into());
                }
                self.cursor.printed += bytes.len() as u64;
                if known < bytes.len() {
                    self.printed.append(&bytes[known..]);
                    // A face that cannot show it ends the session, and the guest is not to blame.
                    drop(self.host.call(Request::Write(stream, &bytes[known..])));
                }
                Ok(Reply::Done)
            }
            Request::Flush(_) => Ok(Reply::Done),
            _ if self.cursor.replies < self.replies.end() => self.replay(request),
            _ => self.record(request),
        }
    }
}

fn may_take_long(request: Request<'_>) -> bool {
    match request {
        Request::Sleep(time) => time.as_millis() >= 50,
        Request::Power(power) => {
            matches!(power, Power::Accept(_) | Power::Run { .. } | Power::Wait(_) | Power::Download(..))
        }
        _ => false,
    }
}

/// Whether a request that was cut short can be made again. A download changes nothing, and gives all or none.
fn can_start_over(request: Request<'_>) -> bool {
    use Power::{Receive, Run, Send, Wait};
    !matches!(request, Request::Power(Receive(..) | Run { .. } | Send(..) | Wait(_)))
}

fn kind(request: Request<'_>) -> u8 {
    match request {
        Request::Read => 1,
        Request::Now => 2,
        Request::Random { .. } => 3,
        Request::Sleep(_) => 4,
        Request::Power(_) => 5,
        _ => 0,
    }
}
