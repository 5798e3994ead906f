//! Tests that draw every tab and form: as snapshots, at extreme sizes, and in ASCII. They also play
//! every tour.

use std::path::Path;

use crate::console::overlays::tour::{TOURS, Tour};
use crate::console::tests::Console;

const SCREENS: &[(&str, &str)] = &[
    ("overview", ""),
    ("nodes", "2"),
    ("domains", "3"),
    ("slots", "4"),
    ("tasks", "4<Tab><Tab>"),
    ("bills", ":advance 50m<Enter>4<Left>"),
    ("capabilities", "5<Tab>"),
    ("shares", ":advance 50m<Enter>5j"),
    ("plan", "6"),
    ("host", "7"),
    ("setup", "8"),
    ("create_accepted", "csearch<Tab><Tab>2"),
    ("create_refused", "csearch<Tab><Tab>3<Tab>12G"),
    ("create_fix", "csearch<Tab><Tab>3<Tab>12G<Down><Down><Down><Down><Down>"),
    ("rescale", "3r5"),
    ("fit", "6<Shift-Tab>F"),
    ("add_node", "2cn06"),
    ("submit", "4cextra<Tab> "),
    ("add_consumer", "5cTests<Tab><Tab>4"),
    ("edit", "3E<Tab>30G"),
    ("delete", "3x"),
    ("command_line", ":no"),
    ("explain", "5j<Enter>"),
    ("help", "?"),
    ("empty", ":new<Enter>"),
];

fn at(keys: &str, (columns, rows): (u16, u16)) -> Console {
    let mut console = Console::sample("demo").sized(columns, rows);
    console.on_a_laptop(500).press(keys);
    console
}

#[test]
fn each_tab_and_form() {
    for &(name, keys) in SCREENS {
        insta::assert_snapshot!(name, at(keys, (80, 24)).screen());
    }
    insta::assert_snapshot!(
        "overview_large",
        at(":node fail n02<Enter>:advance 50m<Enter>", (160, 50)).screen()
    );
}

#[test]
fn slurms_own_screens() {
    for (name, keys) in
        [("queue", "4"), ("sbatch", "4c-c16 -t 180"), ("fair_share", "5"), ("limits", "8")]
    {
        let at = |columns, rows| Console::sample("slurm").sized(columns, rows).press(keys).screen();
        insta::assert_snapshot!(format!("slurm_{name}"), at(80, 24));
        for (columns, rows) in [(1, 1), (14, 54), (200, 3), (200, 60)] {
            assert_eq!(at(columns, rows).lines().count(), usize::from(rows), "{name}");
        }
    }
}

#[test]
fn any_size_can_be_drawn_and_typed_in() {
    let sizes = [(0, 0), (1, 1), (14, 54), (46, 10), (2, 30), (200, 3), (5, 5), (200, 60)];
    for &(name, keys) in SCREENS {
        // One console serves every size, so that its plans are worked out only once.
        let mut console = at(keys, (0, 0));
        for size @ (_, rows) in sizes {
            console.size = size;
            let screen = console.press("<Down><PgDn><Tab>").screen();
            assert_eq!(screen.lines().count(), usize::from(rows), "{name} at {size:?}");
            console.press("<Shift-Tab><PgUp><Up>");
        }
    }
    at("3", (46, 10)).shows("catalog").lacks("Why");
}

#[test]
fn ascii_leaves_no_other_character() {
    for &(_, keys) in SCREENS {
        let mut console = at(keys, (0, 0));
        console.app.config.ascii = true;
        for size in [(80, 24), (160, 50)] {
            console.size = size;
            let screen = console.screen();
            assert!(screen.is_ascii(), "{screen}");
        }
    }
}

#[test]
fn wide_characters_keep_the_frames_straight() {
    use unicode_width::UnicodeWidthStr;
    let mut console = Console::file(
        "node = [{ name = '東京ノード[1-2]', cores = 8, memory = '8G' }]\ndomain = [{ name = '検索🙂とても長い名前の検索サービス' }]",
    );
    for keys in ["", "2", "3", "c名前", "<Esc>:why 検索🙂とても長い名前の検索サービス<Enter>"]
    {
        let screen = console.press(keys).screen();
        assert!(
            screen
                .lines()
                .filter(|line| line.starts_with(['│', '╭', '╰']))
                .all(|line| line.width() == 80),
            "{screen}"
        );
    }
}

#[test]
fn a_large_cluster_gets_a_heat_map_and_roll_ups() {
    let jobs: String = (0..300)
        .map(|n| format!("[[job]]\nname = 'team{}/job{n}'\ncores = {}\n", n % 3, 1 + n % 7))
        .collect();
    let mut console =
        Console::file(&format!("[[node]]\nname = 'n[001-290]'\ncores = 8\nmemory = '8G'\n{jobs}"));
    insta::assert_snapshot!("heat_map", console.press(":node fail n00[3-5]<Enter>2").screen());
    console.press("4").shows("▹ team1").lacks("team1/job4 ").press("j ").shows("team1/job4 ");
}

#[test]
fn every_tour_shows_what_its_captions_claim_and_goes_back() {
    for built_in in TOURS {
        let (tour, origin) = Tour::find(Path::new(built_in.name)).unwrap();
        let claims: Vec<Vec<String>> = tour
            .steps
            .iter()
            .map(|step| step.directives("shows").map(str::to_owned).collect())
            .collect();
        assert!(claims.concat().len() >= 5, "{} claims too little", built_in.name);
        let mut console = Console::open(origin, Some(tour));
        let first = crate::file::render(console.app.cluster(), None);
        for claims in &claims {
            // The caption is blanked out, so that it cannot be the text that satisfies a claim.
            if let Some(tour) = &mut console.app.tour {
                let caption = &mut tour.steps[tour.current].caption;
                *caption = caption.replace(|c| c != ' ', "x");
            }
            for size in [(160, 50), (80, 24)] {
                console.size = size;
                for claim in claims {
                    console.shows(claim);
                }
            }
            console.press(" ");
        }
        console.press(&"<Left>".repeat(claims.len())).shows(" 1 of ");
        assert_eq!(crate::file::render(console.app.cluster(), None), first);
    }
}

#[test]
fn a_tour_leaves_in_sight_what_its_captions_point_at() {
    let play = |name: &str| {
        let (tour, origin) = Tour::find(Path::new(name)).unwrap();
        Console::open(origin, Some(tour))
    };
    let mut endeca = play("endeca");
    for _ in 0..10 {
        endeca.shows("es1 es2 es3").press(" ");
    }
    endeca.press("<Esc>").shows("i idle");
    play("node-loss")
        .press(" ")
        .shows("would hurt")
        .shows("╭ Nodes")
        .shows("34.4/64G")
        .press(&" ".repeat(9))
        .shows("f fail");
}
