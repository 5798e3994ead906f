//! Tests of typing in forms, and of the wording of their verdicts.

use crate::console::tests::Console;

#[test]
fn typing_replaces_a_value_that_was_filled_in_but_not_one_that_was_edited() {
    let mut console = Console::sample("demo");
    console
        .press("4cj<Tab><Tab><Tab>")
        .shows("--consumer Production/MC")
        .press("Analysis")
        .shows("--consumer Analysis ");
    console
        .press("<Esc>cj<Tab><Tab><Tab><Backspace><Backspace>Group")
        .shows("--consumer Production/Group");
    console.press("<Esc>2cx<Tab><Tab><Tab><Tab>").app.paste("g01");
    console.shows("--like g01");
}

#[test]
fn an_error_names_the_field() {
    let mut console = Console::sample("demo").sized(120, 30);
    console
        .press("2cx<Tab><Tab><Tab><Tab><Backspace><Backspace><Backspace>")
        .shows("a new node needs cores and memory, or like");
    console.press("<Shift-Tab><Shift-Tab><Shift-Tab>4<Tab>lots").shows("│ memory: `lots`");
}

#[test]
fn profiles_shapes_groups_quotas_and_settings_are_made_and_changed_in_forms() {
    let mut console =
        Console::file("node = [{ name = 'n[1-4]', cores = 8, memory = '8G' }]").sized(160, 50);
    console.press("8cha<Tab>3<Enter>jE2<Enter>").shows("✓ profile set ha --replicas 2");
    console
        .press("<Tab>cwide<Tab>6<Enter>GE7<Enter>")
        .shows("✓ shape set wide --cores 7")
        .press("xy")
        .lacks("│ wide");
    console.press("<Tab>cgpu<Tab>n[3-4]<Enter>");
    console.press("<Tab>cteam<Tab>team=a<Tab>5<Enter>E<Tab>6<Enter>").shows("✓ quota set team");
    console.press("<Tab><Tab>/min_threads<Enter>E2<Enter>");
    let cluster = console.app.cluster();
    assert_eq!(cluster.profiles.named("ha").unwrap().spec.replicas, 2);
    assert!(cluster.shapes.named("wide").is_none());
    assert_eq!(
        (cluster.groups["gpu"].nodes, cluster.quotas.len(), cluster.settings.min_threads),
        (2, 1, 2000)
    );
}

#[test]
fn the_fit_form_counts_at_each_key_and_begins_from_the_selected_room() {
    let mut console =
        Console::file("node = [{ name = 'n[1-3]', cores = 16, memory = '10G' }]").sized(120, 36);
    console
        .press("F<Tab><Tab><Tab>4G")
        .shows("6 more fit. What stops the next: memory")
        .shows("With room to lose any one node: 4.");
    console.press("<Backspace><Backspace>1G").shows("12 more fit. What stops the next: threads");
    console.press("<Esc>6<Shift-Tab>jF").shows(":fit --shape SCORE").shows("15 more fit");
    console.press("<Esc>:fit --profile nothing").shows("no profile");
}

#[test]
fn why_explains_the_last_refusal_though_it_was_only_seen_in_a_form() {
    let mut console = Console::sample("demo").sized(120, 40);
    console
        .press(":create older --replicas 9<Enter><Esc>cnewer<Tab><Tab>8<Esc>:why<Enter>")
        .shows("refused: create newer");
    console
        .press("<Esc>:create newest --replicas 9<Enter><Esc>:why<Enter>")
        .shows("refused: create newest");
}

#[test]
fn no_room_to_spare_says_when_a_loss_hurts_already() {
    Console::sample("demo").press(":fit --cores 2 --survive<Enter>").shows("hurts already");
    Console::sample("zones")
        .press(":fit --memory 8G --survive<Enter>")
        .shows("4 more fit")
        .lacks("hurts already");
}

#[test]
fn an_estates_form_takes_a_tenant_into_the_cluster_of_the_selected_vm() {
    let mut console = Console::sample("estate");
    console.press("3Gclab<Tab>2<Tab>8G<Tab>12");
    console.shows(":create lab --threads 2 --memory 8G --count 12 --group test");
    console.shows("12 VMs created on 3 hosts").press("<Enter>");
    assert_eq!(console.app.cluster().domains.len(), 63);
    console.press("z");
    assert_eq!(console.app.cluster().domains.len(), 51);
    console.press("3gF").shows(":fit --threads 4 --memory 16G --group prod").shows("96 more fit");
}
