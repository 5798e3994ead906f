//! The interface to an API server, and the reader of the JSON that it answers with.

use std::io::{self, Read};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::engine::model::units::Seconds;
use crate::sources::kubernetes::error::SyntaxError;
use crate::sources::kubernetes::live::error::RequestError;

const READ_BYTES: usize = 64 << 10;
/// etcd stores no object of more than a few MiB.
const MAX_VALUE_BYTES: usize = 64 << 20;

/// A way to reach a cluster's API server.
pub trait Server: Send + Sync {
    /// Sends a GET request. The `timeout` covers the body too.
    fn get(&self, path: &str, timeout: Seconds) -> Result<Response, RequestError>;

    /// Whether the body of a response can be read while it is still coming.
    fn can_watch(&self) -> bool {
        true
    }

    /// Copies to standard error what a login helper has written, such as an address to open.
    fn show_login_prompt(&self) {}

    /// Ends every request that is under way, and every process.
    fn close(&self) {}
}

pub struct Response {
    pub body: Body,
    /// The lines that kubectl prints, or would print, beside the body.
    pub warnings: Vec<String>,
}

/// A body that is read one JSON value at a time, so that a list is never in memory whole. Parsing
/// each value from a buffer is several times quicker than parsing a stream.
pub struct Body {
    source: Box<dyn Read>,
    timeout: Seconds,
    buffer: Vec<u8>,
    /// How much of the buffer has been parsed.
    parsed: usize,
}

impl Body {
    /// `timeout` is the limit after which `source` fails with `TimedOut`.
    pub fn new(source: impl Read + 'static, timeout: Seconds) -> Self {
        Self { source: Box::new(source), timeout, buffer: Vec::new(), parsed: 0 }
    }

    /// Waits for more of the body, and fails with `CutOff` at its end.
    fn read_more(&mut self) -> Result<(), RequestError> {
        self.buffer.drain(..std::mem::take(&mut self.parsed));
        let known = self.buffer.len();
        if known > MAX_VALUE_BYTES {
            let error = io::Error::other("an object has more than 64 MiB");
            return Err(RequestError::Unreadable(error.into()));
        }
        self.buffer.resize(known + READ_BYTES.max(known), 0);
        let result = self.source.read(&mut self.buffer[known..]);
        self.buffer.truncate(known + result.as_ref().map_or(0, |count| *count));
        match result {
            Ok(0) => Err(RequestError::CutOff),
            Ok(_) => Ok(()),
            Err(error) => Err(read_error(error, self.timeout)),
        }
    }

    /// Skips white space, and returns the next byte without consuming it.
    fn peek(&mut self) -> Result<u8, RequestError> {
        loop {
            match self.buffer.get(self.parsed) {
                Some(byte) if byte.is_ascii_whitespace() => self.parsed += 1,
                Some(byte) => return Ok(*byte),
                None => self.read_more()?,
            }
        }
    }

    /// Consumes a comma, a colon or a bracket if it comes next, and returns whether it did.
    pub fn skip(&mut self, mark: u8) -> Result<bool, RequestError> {
        let is_next = self.peek()? == mark;
        self.parsed += usize::from(is_next);
        Ok(is_next)
    }

    pub fn require(&mut self, mark: u8) -> Result<(), RequestError> {
        if self.skip(mark)? {
            return Ok(());
        }
        let error = serde::de::Error::custom(format!("expected `{}`", char::from(mark)));
        Err(RequestError::Unreadable(SyntaxError::NotJson(error)))
    }

    /// Passes the text of the next value to `read`.
    pub fn value<T>(
        &mut self,
        read: impl FnOnce(&str) -> serde_json::Result<T>,
    ) -> Result<T, RequestError> {
        self.peek()?;
        loop {
            let rest = &self.buffer[self.parsed..];
            // The parser takes a number that is cut off, such as `1.`, for a wrong one.
            let may_end_in_number = rest.last().is_some_and(|byte| b"+-.eE".contains(byte));
            match <&RawValue>::deserialize(&mut serde_json::Deserializer::from_slice(rest)) {
                Ok(value) => {
                    self.parsed += value.get().len();
                    return Ok(read(value.get())?);
                }
                Err(error) if error.is_eof() || may_end_in_number => self.read_more()?,
                Err(error) => return Err(error.into()),
            }
        }
    }
}

/// The error of a request whose response could not be read.
pub fn read_error(error: io::Error, timeout: Seconds) -> RequestError {
    match error.kind() {
        io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => RequestError::TimedOut(timeout),
        _ => RequestError::Broken(error),
    }
}
