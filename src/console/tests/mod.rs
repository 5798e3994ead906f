//! Tests of the whole console. Each types keys, and reads the screen from a test terminal.

mod bars;
mod behaviour;
mod blocked;
mod charts;
mod clipboard;
mod config;
mod estate;
mod findings;
mod following;
mod forms;
mod host;
mod manual;
mod marks;
mod news;
mod opening;
mod panic;
mod plans;
mod quitting;
mod screens;
mod usage;
mod what_if;
mod words;

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyEvent};
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use crate::console::app::App;
use crate::console::basics::config::{Appearance, Config};
use crate::console::basics::key::Key;
use crate::console::list::transcript::text_of_cells;
use crate::console::overlays::tour::Tour;
use crate::console::view;
use crate::engine::CancelToken;
use crate::workspace::{Origin, Workspace};

/// Tests wait this long for background work, so that none depends on the machine's speed.
const PATIENT: Duration = Duration::from_secs(60);

/// A console on a test terminal of `size` columns and rows.
struct Console {
    app: App,
    size: (u16, u16),
}

impl Console {
    fn open(origin: Origin, tour: Option<Tour>) -> Self {
        let workspace = Workspace::open(origin, &CancelToken::default()).unwrap();
        Self {
            app: App::new(
                workspace,
                Config::load(None, &Appearance::default()).unwrap(),
                tour,
                None,
            ),
            size: (80, 24),
        }
    }

    fn sample(name: &'static str) -> Self {
        Self::open(Origin::Sample(name), None)
    }

    /// Opens a cluster that is written as TOML.
    fn file(text: &str) -> Self {
        let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
        std::fs::write(&file, format!("cluster.name = 'test'\n{text}")).unwrap();
        Self::open(Origin::File(file.path().into()), None)
    }

    fn sized(self, columns: u16, rows: u16) -> Self {
        Self { size: (columns, rows), ..self }
    }

    /// Types `keys`, in which a name such as `<Enter>` stands for that key. A frame is drawn before
    /// each.
    fn press(&mut self, keys: &str) -> &mut Self {
        for (index, part) in keys.split(['<', '>']).enumerate() {
            let names = if index % 2 == 1 {
                vec![part.to_owned()]
            } else {
                part.chars().map(String::from).collect()
            };
            for Key { code, modifiers } in names.iter().map(|name| Key::parse(name).unwrap()) {
                self.screen();
                self.app.handle(Event::Key(KeyEvent::new(code, modifiers)));
            }
        }
        self
    }

    /// The screen once all work has finished.
    fn screen(&mut self) -> String {
        self.app.catch_up(Instant::now(), PATIENT);
        // The flags on changed rows fade in real time, which would make the screen depend on
        // timing.
        self.app.recent_changes.clear();
        self.screen_as_it_is()
    }

    /// The screen with no further work done.
    fn screen_as_it_is(&mut self) -> String {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| view::draw_frame(frame, &mut self.app)).unwrap();
        let rows = terminal.backend().buffer().content.chunks(self.size.0.max(1).into());
        rows.map(|cells| format!("{}\n", text_of_cells(cells).trim_end())).collect()
    }

    /// The first line of the screen that has this text.
    #[track_caller]
    fn line(&mut self, text: &str) -> String {
        self.shows(text).screen().lines().find(|line| line.contains(text)).unwrap().to_owned()
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "`{text}` is not on\n{screen}");
        self
    }

    #[track_caller]
    fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "`{text}` is on\n{screen}");
        self
    }
}
