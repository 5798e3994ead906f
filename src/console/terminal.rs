//! Taking the terminal over, and always giving it back.
//!
//! ratatui's own `restore` prints when it fails, which aborts the process if the terminal is gone.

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
use rustix::process::{Signal, getpgrp, getsid, kill_current_process_group};

static TAKEN: AtomicBool = AtomicBool::new(false);

fn give_back() {
    if TAKEN.swap(false, Ordering::SeqCst) {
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

/// After a panic on any thread the screen cannot be trusted, so the program ends; the journal has
/// every change.
pub fn restore_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        give_back();
        report(panic);
        std::process::exit(101);
    }));
}

/// ratatui's `Terminal` is never dropped, since that too prints if it fails.
pub struct Screen(pub ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl Screen {
    pub fn take(mouse: bool) -> io::Result<Self> {
        // Under NO_COLOR crossterm would drop bold and reverse along with colour. The theme sees to
        // NO_COLOR instead.
        style::force_color_output(true);
        let screen = Self(ManuallyDrop::new(Terminal::new(CrosstermBackend::new(
            BufWriter::with_capacity(1 << 16, stdout()),
        ))?));
        enable_raw_mode()?;
        TAKEN.store(true, Ordering::SeqCst);
        execute!(stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)?;
        if mouse {
            execute!(stdout(), EnableMouseCapture)?;
        }
        Ok(screen)
    }

    /// With OSC 52, which also works over ssh.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.0.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Gives the terminal back and stops, as Ctrl-Z or SIGTSTP would by default; then takes it
    /// again.
    pub fn suspend(&mut self, mouse: bool) -> io::Result<()> {
        // No shell made this process group, so none could continue it. The kernel ignores SIGTSTP
        // there too.
        if getsid(None)? == getpgrp() {
            return Ok(());
        }
        give_back();
        kill_current_process_group(Signal::STOP)?;
        self.take_again(mouse)
    }

    /// After a stop, during which a shell may have reset the terminal and drawn on it.
    pub fn take_again(&mut self, mouse: bool) -> io::Result<()> {
        give_back();
        // A new `Terminal` has no memory of the old frame, so the next one is drawn in full.
        let again = Self::take(mouse)?;
        std::mem::forget(std::mem::replace(self, again));
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Blocks until the terminal has gone away. A hang-up signal may be ignored or never sent, and
/// crossterm then spins.
pub fn wait_for_hang_up() -> bool {
    use rustix::event::{PollFd, PollFlags, poll};
    let terminal = io::stdin();
    loop {
        let mut watched = [PollFd::new(&terminal, PollFlags::empty())];
        match poll(&mut watched, None) {
            Err(rustix::io::Errno::INTR) => {}
            result => {
                return result.is_ok()
                    && watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR);
            }
        }
    }
}
