//! Takes over the terminal, and restores it however the console ends.
//!
//! ratatui's own `restore` is not used. It prints when it fails, and printing to a terminal that is
//! gone aborts the process.

use std::io;
use std::io::{BufWriter, Stdout, stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute, style};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpgrp, getsid, kill_current_process_group};

use crate::console::app::App;
use crate::console::view::draw_frame;

/// Whether the terminal is in raw mode. This is global, because the panic hook reads it.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

fn restore_terminal() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = disable_raw_mode();
        let _ = execute!(
            stdout(),
            DisableMouseCapture,
            DisableBracketedPaste,
            style::ResetColor,
            LeaveAlternateScreen,
            cursor::Show
        );
    }
}

/// Makes a panic on any thread restore the terminal and end the program, since the screen can no
/// longer be trusted. The journal already has every change.
pub fn restore_terminal_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore_terminal();
        report(panic);
        std::process::exit(101);
    }));
}

/// The terminal while the console has it. Dropping this restores the terminal.
pub struct Screen {
    /// This is never dropped, because its destructor also prints when it fails.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    captures_mouse: bool,
}

impl Screen {
    pub fn take(captures_mouse: bool) -> io::Result<Self> {
        // Under NO_COLOR, crossterm would drop bold and reverse along with colour. The console
        // honours NO_COLOR by its choice of theme instead.
        style::force_color_output(true);
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, stdout()));
        let screen = Self { terminal: ManuallyDrop::new(Terminal::new(backend)?), captures_mouse };
        enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        execute!(stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)?;
        if captures_mouse {
            execute!(stdout(), EnableMouseCapture)?;
        }
        Ok(screen)
    }

    pub fn draw(&mut self, app: &mut App) -> io::Result<()> {
        self.terminal.draw(|frame| draw_frame(frame, app))?;
        Ok(())
    }

    /// Uses the OSC 52 escape sequence, which also works over ssh.
    pub fn copy_to_clipboard(&mut self, text: &str) -> io::Result<()> {
        execute!(self.terminal.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Restores the terminal and stops the process, as Ctrl-Z does in other programs. When the
    /// process is continued, it takes the terminal again.
    pub fn suspend(&mut self) -> io::Result<()> {
        // If the process group leads its session, no shell made it, and so none could continue it.
        // The kernel ignores SIGTSTP in that case too.
        if getsid(None)? == getpgrp() {
            return Ok(());
        }
        restore_terminal();
        kill_current_process_group(Signal::STOP)?;
        self.take_again()
    }

    /// Takes over the terminal after a stop, during which a shell may have reset it and drawn on
    /// it.
    pub fn take_again(&mut self) -> io::Result<()> {
        restore_terminal();
        // A new `Terminal` does not remember the last frame, so the next one is drawn in full. The
        // old `Screen` must not be dropped, since that would restore the terminal.
        let fresh = Self::take(self.captures_mouse)?;
        std::mem::forget(std::mem::replace(self, fresh));
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore_terminal();
    }
}

/// Blocks until the terminal has gone away, and returns false if it cannot be watched. This is
/// needed because the hang-up signal may be ignored or never sent, and crossterm's reader then
/// spins.
pub fn wait_for_hang_up() -> bool {
    let terminal = io::stdin();
    loop {
        let mut watched = [PollFd::new(&terminal, PollFlags::empty())];
        match poll(&mut watched, None) {
            Err(rustix::io::Errno::INTR) => {}
            Err(_) => return false,
            Ok(_) => return watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR),
        }
    }
}
