//! Messages on the standard streams: headers with a `Content-Length`, an empty line, and so many bytes of JSON.

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, Read, Write};

use serde::Deserialize;
use serde_json::{Value, json};

const LONGEST_HEADER: u64 = 4096;
const LONGEST_BODY: u64 = 16 << 20;

#[derive(Deserialize)]
pub struct Request {
    #[serde(default)]
    pub seq: i64,
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

/// Takes the standard streams for the protocol alone. A command that the program starts gets others.
#[cfg(unix)]
pub fn take_streams() -> io::Result<(impl Read + Send + 'static, Outbox)> {
    use std::fs::File;
    use std::os::fd::AsFd;

    let (input, output) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((File::from(input), Outbox::new(File::from(output))))
}

#[cfg(not(unix))]
pub fn take_streams() -> io::Result<(impl Read + Send + 'static, Outbox)> {
    Ok((io::stdin(), Outbox::new(io::stdout())))
}

/// The next request, or what is wrong with it. None at the end of input.
pub fn read(input: &mut impl BufRead) -> Option<Result<Request, String>> {
    const NAME: &str = "content-length:";
    let (mut length, mut has_headers) = (None, false);
    loop {
        let mut line = Vec::new();
        input.take(LONGEST_HEADER).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // What is left of a message with a wrong length may stand before the next header.
        if let Some((_, digits)) = line.rsplit_once(NAME) {
            length = digits.trim().parse::<u64>().ok();
        } else if line.trim().is_empty() && has_headers {
            break;
        }
        has_headers |= !line.trim().is_empty();
    }
    let Some(length) = length.filter(|&length| length <= LONGEST_BODY) else {
        return Some(Err("a message needs a Content-Length of at most 16 MiB".into()));
    };
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).map_err(|error| format!("a message is no request: {error}")))
}

/// Numbers and sends messages.
pub struct Outbox {
    output: RefCell<Box<dyn Write>>,
    seq: Cell<u64>,
    pub is_closed: Cell<bool>,
}

impl Outbox {
    fn new(output: impl Write + 'static) -> Self {
        Self { output: RefCell::new(Box::new(output)), seq: Cell::new(0), is_closed: Cell::new(false) }
    }

    fn send(&self, mut message: Value) {
        self.seq.update(|seq| seq + 1);
        message["seq"] = self.seq.get().into();
        let (body, mut output) = (message.to_string(), self.output.borrow_mut());
        let sent = output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
        self.is_closed.set(sent.and_then(|()| output.flush()).is_err());
    }

    pub fn event(&self, event: &str, body: Value) {
        self.send(json!({ "type": "event", "event": event, "body": body }));
    }

    pub fn output(&self, category: &str, text: &str) {
        self.event("output", json!({ "category": category, "output": text }));
    }

    pub fn respond(&self, request: &Request, result: Result<Value, String>) {
        let mut response = json!({ "type": "response", "request_seq": request.seq, "command": request.command, "success": result.is_ok() });
        match result {
            Ok(body) => response["body"] = body,
            Err(message) => {
                (response["message"], response["body"]) =
                    (crate::live::harmless(message.as_bytes()).into(), json!({}))
            }
        }
        self.send(response);
    }
}
