//! The event loop: it sleeps until a key, a signal, a timer or finished work wakes it, and then
//! draws once.

use std::io;
use std::io::IsTerminal;
use std::time::Instant;

use crossterm::event;
use crossterm::event::Event;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::console::app::{App, Exit};
use crate::console::terminal::{Screen, restore_on_panic, wait_for_hang_up};
use crate::console::view;

/// Terminal events; `None` when the terminal is gone. The threads are never joined, since a read
/// may never return.
fn input() -> UnboundedReceiver<Option<Event>> {
    let (events, received) = unbounded_channel();
    let gone = events.clone();
    std::thread::spawn(move || {
        while let Ok(event) = event::read() {
            if events.send(Some(event)).is_err() {
                return;
            }
        }
        let _ = events.send(None);
    });
    std::thread::spawn(move || wait_for_hang_up().then(|| gone.send(None)));
    received
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}

async fn serve(app: &mut App) -> io::Result<()> {
    let [mut terminate, mut hang_up, mut interrupt, mut quit] = [
        signal(SignalKind::terminate())?,
        signal(SignalKind::hangup())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::quit())?,
    ];
    let [mut stop, mut resume] = [
        signal(SignalKind::from_raw(Signal::TSTP.as_raw()))?,
        signal(SignalKind::from_raw(Signal::CONT.as_raw()))?,
    ];
    let (mut screen, mut input, wake) =
        (Screen::take(app.config.mouse)?, input(), app.worker.wake.clone());
    // The first frame waits for nothing.
    screen.0.draw(|frame| view::draw(frame, app))?;
    let mut stale = true;
    loop {
        if app.catch_up(Instant::now()) | stale {
            screen.0.draw(|frame| view::draw(frame, app))?;
        }
        stale = tokio::select! {
            first = input.recv() => {
                // All that is waiting is taken in before the next frame, so a paste or a held key costs one.
                let mut next = first;
                while let Some(event) = next.filter(|_| app.exit.is_none()) {
                    let Some(event) = event else { return Ok(()) };
                    app.handle(event);
                    next = app.exit.is_none().then(|| input.try_recv().ok()).flatten();
                }
                true
            }
            () = wake.notified() => false,
            () = sleep_until(app.next_timer()) => true,
            _ = stop.recv() => screen.suspend(app.config.mouse).map(|()| true)?,
            _ = resume.recv() => screen.take_again(app.config.mouse).map(|()| true)?,
            _ = terminate.recv() => return Ok(()),
            _ = hang_up.recv() => return Ok(()),
            _ = interrupt.recv() => return Ok(()),
            _ = quit.recv() => return Ok(()),
        };
        if let Some(text) = app.ticket.for_clipboard.take() {
            screen.copy(&text)?;
        }
        match app.exit.take() {
            Some(Exit::Quit) => return Ok(()),
            Some(Exit::Suspend) => screen.suspend(app.config.mouse)?,
            None => {}
        }
    }
}

pub fn run(app: &mut App) -> Result<(), String> {
    restore_on_panic();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| runtime.block_on(serve(app))) {
        Err(error) if io::stdout().is_terminal() => {
            Err(format!("cannot use the terminal: {error}"))
        }
        // A frame may be the first to find that the terminal has gone, which is an end like any
        // other.
        _ => Ok(()),
    }
}
