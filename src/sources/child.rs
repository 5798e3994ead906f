//! Starts programs that cannot outlive allot, however allot ends.
//!
//! Each child has a guard, which is a shell that waits for the end of a pipe from allot. The kernel
//! closes that pipe even after `kill -9`, and the guard then ends the child and all that the child
//! has started. Pipes are closed on exec, so no other child keeps one open.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};

/// The guard reads the child's id, and then a second line if the child has ended by itself. A child
/// that shares the terminal has no process group of its own, so descendants are found by their
/// parents too. The text must not have allot's name, or `pkill -f` would end the guard with allot.
const GUARD: &str = r#"trap '' HUP INT TERM
PATH=/usr/bin:/bin:$PATH
end() {
    kill -s STOP "$1" || return
    for child in $(pgrep -P "$1" || grep -l "^PPid:.$1\$" /proc/[0-9]*/status | cut -d/ -f3); do
        end "$child"
    done
    kill -s KILL "$1"
}
if read -r id; then
    read -r ended || end "$id"
    kill -s KILL -- "-$id"
fi
[ -z "$FOLDER" ] || rm -rf -- "$FOLDER""#;

/// Whether a child can reach the user's terminal.
#[derive(Clone, Copy)]
pub enum Terminal {
    /// The child can ask for a login, and gets Ctrl-C and Ctrl-Z together with allot.
    Shared,
    /// The child has a session of its own, in which even `/dev/tty` cannot be opened.
    Withheld,
}

fn spawn(command: Command, terminal: Terminal) -> io::Result<Box<dyn ChildWrapper>> {
    let mut command = CommandWrap::from(command);
    match terminal {
        Terminal::Shared => command.spawn(),
        Terminal::Withheld => Ok(command.wrap(ProcessSession).spawn()?.into_inner()),
    }
}

struct Guard(Box<dyn ChildWrapper>);

impl Guard {
    fn start(folder: Option<&Path>) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", GUARD]).env("FOLDER", folder.unwrap_or(Path::new("")));
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // The error's kind is dropped, since `NotFound` would be taken to mean the child's program.
        let cannot_run = |error| io::Error::other(format!("/bin/sh: {error}"));
        spawn(shell, Terminal::Withheld).map(Self).map_err(cannot_run)
    }

    fn tell(&mut self, line: &str) {
        if let Some(pipe) = self.0.stdin() {
            let _ = pipe.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// Has the guard do its work now, and waits for that.
    fn release(&mut self) {
        *self.0.stdin() = None;
        let _ = self.0.wait();
    }
}

/// A running program. It is ended when this value is dropped, or else when allot ends.
pub struct GuardedChild {
    child: Box<dyn ChildWrapper>,
    guard: Guard,
}

impl GuardedChild {
    /// The `folder` is removed together with the child.
    pub fn start(command: Command, terminal: Terminal, folder: Option<&Path>) -> io::Result<Self> {
        let mut guard = Guard::start(folder)?;
        let child = spawn(command, terminal).inspect_err(|_| guard.release())?;
        guard.tell(&child.id().to_string());
        Ok(Self { child, guard })
    }

    /// The child's status, once it has ended.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_some() {
            // The child's id may now be given to another process.
            self.guard.tell("ended");
            self.guard.release();
        }
        Ok(status)
    }

    pub fn end(&mut self) {
        self.guard.release();
        // This matters only if somebody has killed the guard.
        let _ = self.child.start_kill();
        let _ = self.child.wait();
    }
}

impl Drop for GuardedChild {
    fn drop(&mut self) {
        self.end();
    }
}
