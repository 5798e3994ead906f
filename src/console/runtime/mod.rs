//! The event loop. It sleeps until a key, a signal, a timer or finished work wakes it, and then
//! draws one frame.

pub mod screen;

use std::io;
use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::time::Instant;

use crossterm::event;
use crossterm::event::Event;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::console::app::{App, Exit};
use crate::console::basics::worker::FRAME_WAIT;
use crate::console::runtime::screen::{Screen, restore_terminal_on_panic, wait_for_hang_up};

/// A message from the threads that watch the terminal.
enum TerminalInput {
    Event(Event),
    Closed,
}

/// Starts the threads that read the terminal. They are never joined, because a read may never
/// return.
fn watch_terminal() -> UnboundedReceiver<TerminalInput> {
    let (sender, receiver) = unbounded_channel();
    let hang_up_sender = sender.clone();
    std::thread::spawn(move || {
        while let Ok(event) = event::read() {
            if sender.send(TerminalInput::Event(event)).is_err() {
                return;
            }
        }
        let _ = sender.send(TerminalInput::Closed);
    });
    std::thread::spawn(move || {
        if wait_for_hang_up() {
            let _ = hang_up_sender.send(TerminalInput::Closed);
        }
    });
    receiver
}

/// Handles `first` and all input that is already waiting behind it, so that a paste or a held key
/// costs only one frame. Breaks if the terminal has closed.
fn handle_input(
    app: &mut App,
    first: Option<TerminalInput>,
    input: &mut UnboundedReceiver<TerminalInput>,
) -> ControlFlow<()> {
    let mut next = first;
    while let Some(message) = next {
        let TerminalInput::Event(event) = message else { return ControlFlow::Break(()) };
        app.handle(event);
        if app.exit.is_some() {
            break;
        }
        next = input.try_recv().ok();
    }
    ControlFlow::Continue(())
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}

async fn event_loop(app: &mut App) -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut quit = signal(SignalKind::quit())?;
    let mut stop = signal(SignalKind::from_raw(Signal::TSTP.as_raw()))?;
    let mut resume = signal(SignalKind::from_raw(Signal::CONT.as_raw()))?;
    let mut screen = Screen::take(app.config.mouse)?;
    let mut input = watch_terminal();
    let wake = app.worker.wake.clone();

    // The first frame waits for nothing.
    screen.draw(app)?;
    let mut must_redraw = true;
    loop {
        let has_changed = app.catch_up(Instant::now(), FRAME_WAIT);
        if has_changed || must_redraw {
            screen.draw(app)?;
        }
        must_redraw = true;
        tokio::select! {
            first = input.recv() => {
                if handle_input(app, first, &mut input).is_break() {
                    return Ok(());
                }
            }
            // Finished work needs a frame only if it changes what is shown.
            () = wake.notified() => must_redraw = false,
            () = sleep_until(app.next_timer()) => {}
            _ = stop.recv() => app.exit = Some(Exit::Suspend),
            _ = resume.recv() => screen.take_again()?,
            _ = terminate.recv() => return Ok(()),
            _ = hang_up.recv() => return Ok(()),
            _ = interrupt.recv() => return Ok(()),
            _ = quit.recv() => return Ok(()),
        }
        if let Some(text) = app.clipboard.outgoing.take() {
            screen.copy_to_clipboard(&text)?;
        }
        match app.exit.take() {
            Some(Exit::Quit) => return Ok(()),
            Some(Exit::Suspend) => {
                app.note_suspension();
                screen.suspend()?;
            }
            None => {}
        }
    }
}

pub fn run(app: &mut App) -> io::Result<()> {
    restore_terminal_on_panic();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.and_then(|runtime| runtime.block_on(event_loop(app)));
    // Drawing fails when the terminal has gone away, and that is a normal way to end.
    if io::stdout().is_terminal() { result } else { Ok(()) }
}
