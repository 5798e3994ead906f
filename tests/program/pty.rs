//! The real console in a pseudo-terminal. Nothing here sleeps for a fixed time: it waits for what
//! the screen shows.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use crate::{PROGRAM, Sandbox};

pub const ROWS: u16 = 30;
pub const COLUMNS: u16 = 110;
/// Only a hang takes this long.
const GIVE_UP: Duration = Duration::from_secs(30);

struct Wire {
    master: Box<dyn MasterPty + Send>,
    writer: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
}

pub struct Console {
    child: Box<dyn Child + Send + Sync>,
    wire: Option<Wire>,
    pub screen: vt100::Parser,
}

impl Console {
    pub fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        let mut console = Self::spawn(sandbox, &[&[PROGRAM], args].concat());
        console.wait_for("Overview");
        console
    }

    pub fn spawn(sandbox: &Sandbox, argv: &[&str]) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::from_argv(argv.iter().map(Into::into).collect());
        command.cwd(sandbox.path(""));
        command.env("LC_ALL", "C.UTF-8");
        command.env("TERM", "xterm-256color");
        sandbox.environment().into_iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(bytes @ 1..) = reader.read(&mut buffer) {
                if sender.send(buffer[..bytes].to_vec()).is_err() {
                    break;
                }
            }
        });
        let wire = Wire { writer: pair.master.take_writer().unwrap(), master: pair.master, output };
        Self {
            child,
            wire: Some(wire),
            screen: vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0),
        }
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.wire.as_mut().unwrap().writer.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn wait_until(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !done(self) {
            assert!(
                started.elapsed() < GIVE_UP,
                "waited in vain for {what} on\n{}",
                self.screen.screen().contents()
            );
            match self.wire.as_ref().and_then(|wire| wire.output.try_recv().ok()) {
                Some(bytes) => self.screen.process(&bytes),
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |console| console.screen.screen().contents().contains(text));
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap(), signal)
            .unwrap();
        self
    }

    /// The reading thread lets go of the terminal at the next output, which a key brings about.
    pub fn hang_up(&mut self) -> &mut Self {
        if let Some(Wire { mut writer, output, .. }) = self.wire.take() {
            drop(output);
            writer.write_all(b"2").unwrap();
        }
        self
    }

    /// Waits for the program to end, and gives its status.
    pub fn end(&mut self) -> u32 {
        self.wait_until("the end", |console| console.child.try_wait().unwrap().is_some());
        self.wire
            .iter()
            .flat_map(|wire| &wire.output)
            .for_each(|bytes| self.screen.process(&bytes));
        self.child.wait().unwrap().exit_code()
    }

    pub fn is_in_line_mode(&self) -> bool {
        format!("{:?}", self.wire.as_ref().unwrap().master.get_termios().unwrap().local_flags)
            .contains("ICANON")
    }

    pub fn is_restored(&self) -> bool {
        let screen = self.screen.screen();
        self.is_in_line_mode()
            && !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
