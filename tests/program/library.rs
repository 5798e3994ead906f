//! Every public item of the library, used as an embedding program would. A change that breaks this
//! breaks them.

use allot::{
    Amount, Budget, CancelToken, Cause, Cluster, Command, DomainBuilder, Drill, ErrorKind,
    JobBuilder, NodeBuilder, QuotaBuilder, Selector, Usage,
};

use crate::{Sandbox, fixture};

fn applied(cluster: &Cluster, text: &str) -> Cluster {
    cluster.apply(&text.parse().unwrap()).unwrap().0
}

#[test]
fn views_read_every_kind_of_thing() {
    let cluster = Cluster::load(fixture("format-1/cluster.toml")).unwrap();
    let node = cluster.node("東京 1").unwrap();
    let Usage { used, capacity, .. } = node.threads();
    assert_eq!(
        (cluster.name(), cluster.nodes().count(), node.name(), node.state(), used, capacity),
        ("every feature", 6, "東京 1", "up", 2000, 7500)
    );
    assert_eq!(
        [node.memory(), node.slots(), node.gpus(), node.storage()].map(|usage| usage.used),
        [6 << 30, 1, 0, 0]
    );
    let domain = cluster.domains().nth(1).unwrap();
    assert_eq!(
        (domain.name(), domain.state(), domain.replicas(), domain.leader()),
        ("keys", "active", 1, domain.nodes().next())
    );
    let job = cluster.jobs().last().unwrap();
    assert_eq!(
        (job.name(), job.running(), job.waiting(), job.reason()),
        ("later", 0, 1, Some("held"))
    );
    let consumer = cluster.consumers().last().unwrap();
    assert_eq!(
        (
            consumer.name(),
            consumer.group(),
            consumer.demand(),
            consumer.allocated(),
            consumer.used()
        ),
        ("Pricing", "hybrid", 2, 2, 0)
    );
}

#[test]
fn commands_give_events_or_refusals_and_the_result_can_be_saved() {
    let cluster =
        Cluster::from_toml("# Mine.\nnode = [{ name = 'n', cores = 4, memory = '8G' }]").unwrap();
    let command = Command::from_words(["create", "a; b"]).unwrap();
    let (full, events) = cluster.apply(&command).unwrap();
    let event = &events[1];
    assert_eq!(
        (event.kind(), event.name(), event.nodes().collect(), event.count()),
        ("leader_placed", "a; b", vec!["n"], 1)
    );
    assert_eq!(
        (command.to_string().as_str(), event.to_string().as_str()),
        ("create 'a; b'", "a; b: leader placed on n")
    );

    let refusal = full.apply(&"create c".parse().unwrap()).unwrap_err();
    let (node, causes) = refusal.nodes().next().unwrap();
    assert_eq!(
        (refusal.reason(), node, causes[0].code(), causes[0].need_and_free()),
        ("no_capacity", "n", "threads", Some((4000, 0)))
    );
    assert!(
        refusal.to_string().starts_with("No node can take")
            && "show nodes".parse::<Command>().is_err()
    );

    let (sandbox, idle) = (Sandbox::new(), applied(&full, "idle 'a; b'"));
    idle.save(sandbox.path("c.toml")).unwrap();
    assert!(
        sandbox.read("c.toml") == idle.to_toml().unwrap()
            && sandbox.read("c.toml").starts_with("# Mine.")
    );
}

#[test]
fn its_types_can_cross_threads() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        std::thread::spawn(move || value).join().unwrap()
    }
    let cluster = shared(Cluster::from_toml("").unwrap());
    let refusal = shared(cluster.apply(&shared("wake x".parse().unwrap())).unwrap_err());
    assert_eq!(refusal.reason(), "not_found");
    assert!(shared(Cluster::from_toml("format = 2").unwrap_err()).to_string().contains("newer"));
}

const GIB: u64 = 1 << 30;

#[test]
fn builders_make_the_commands_that_text_does() {
    let (web, ssd) = (
        Selector::all().is("app", "web"),
        Selector::all().is_in("disk", &["a", "b"]).not_in("os", &["x"]).has("k").lacks("spot"),
    );
    assert_eq!(ssd, ssd.to_string().parse().unwrap());
    let node = NodeBuilder::new("n[1-2]", 1500, GIB)
        .gpus(1)
        .storage(GIB)
        .slots(3)
        .group("g")
        .zone("z")
        .price(250_000);
    let node = node
        .tags(&["t"])
        .restricted()
        .protected()
        .label("disk", "a")
        .resource("huge", Amount::Bytes(GIB));
    let domain = DomainBuilder::new("d")
        .profile("p")
        .replicas(2)
        .threads(4000)
        .memory(GIB)
        .index(GIB)
        .cache(GIB);
    let domain = domain
        .oversubscribe()
        .read_only()
        .spread_by_zone()
        .gpus(1)
        .storage(GIB)
        .group("g")
        .on(&["t"])
        .protected();
    let domain = domain
        .only_where(&ssd)
        .min_available(Budget::Percent(50))
        .max_unavailable(Budget::Count(1));
    let job = JobBuilder::new("j")
        .count(2)
        .cores(500)
        .memory(GIB)
        .slots(1)
        .shape("s")
        .user("u")
        .consumer("c")
        .drf()
        .gang();
    let job = job
        .duration(std::time::Duration::from_millis(1500))
        .hold()
        .service()
        .queue()
        .priority(3)
        .preempt();
    let job = job
        .label("app", "web")
        .resource("fpga", Amount::Count(1))
        .apart(&web, "node")
        .near(&ssd, "zone")
        .even("zone", 2, Some(&web));
    let quota = QuotaBuilder::new("q", &web)
        .count(1)
        .cores(2000)
        .memory(GIB)
        .gpus(1)
        .storage(GIB)
        .slots(4)
        .resource("fpga", Amount::Count(2));
    for (built, text) in [
        (
            node.build(),
            "node add n[1-2] --cores 1.5 --memory 1G --gpus 1 --storage 1G --slots 3 --group g --zone z --price 0.25 --tags t --restricted --protected --labels disk=a --resources huge=1G",
        ),
        (
            domain.build(),
            "create d --profile p --replicas 2 --threads 4 --memory 1G --index 1G --cache 1G --oversubscribe --read-only --spread zone --gpus 1 --storage 1G --group g --on t --protected --where 'disk in (a,b),os!=x,k,!spot' --min-available 50% --max-unavailable 1",
        ),
        (
            job.build(),
            "submit j --count 2 --cores 0.5 --memory 1G --slots 1 --shape s --user u --consumer c --drf --gang --duration 2s --hold --service --queue --priority 3 --preempt --labels app=web --resources fpga=1 --apart 'from=app=web over=node' --near 'to=disk in (a,b),os!=x,k,!spot over=zone' --even 'over=zone skew=2 of=app=web'",
        ),
        (
            quota.build(),
            "quota add q --of app=web --count 1 --cores 2 --memory 1G --gpus 1 --storage 1G --slots 4 --resources fpga=2",
        ),
    ] {
        assert_eq!(built.unwrap(), text.parse().unwrap());
    }
}

#[test]
fn errors_have_kinds() {
    let (cluster, cancelled) = (Cluster::default(), CancelToken::new());
    cancelled.clone().cancel();
    let command = |text: &str| text.parse::<Command>().unwrap();
    for (error, kind) in [
        (Cluster::load("no such file").unwrap_err(), ErrorKind::Read),
        (cluster.save("no such folder/c.toml").unwrap_err(), ErrorKind::Write),
        (Cluster::from_toml("node = 1").unwrap_err(), ErrorKind::InvalidFile),
        ("crate x".parse::<Command>().unwrap_err(), ErrorKind::InvalidCommand),
        (
            cluster.fit(&command("idle x"), &CancelToken::new()).unwrap_err(),
            ErrorKind::InvalidCommand,
        ),
        (DomainBuilder::new("d").replicas(0).build().unwrap_err(), ErrorKind::InvalidValue),
        (
            JobBuilder::new("j").only_where(&Selector::all().is("a", "b,c")).build().unwrap_err(),
            ErrorKind::InvalidValue,
        ),
        (
            cluster.fit(&command("submit j --shape none-such"), &CancelToken::new()).unwrap_err(),
            ErrorKind::Refused,
        ),
        (cluster.rebalance(None, &cancelled).unwrap_err(), ErrorKind::Cancelled),
    ] {
        assert_eq!(error.kind(), kind, "{error}");
    }
    assert_eq!(
        cluster.change(&command("advance 1h"), &cancelled).unwrap_err().reason(),
        "cancelled"
    );
}

#[test]
fn the_planners_and_all_of_an_answer_can_be_reached() {
    let (cancel, command) = (CancelToken::new(), |text: &str| text.parse::<Command>().unwrap());
    let cluster =
        Cluster::load(concat!(env!("CARGO_MANIFEST_DIR"), "/sample-clusters/services.toml"))
            .unwrap();
    let (a2, train) = (cluster.node("a2").unwrap(), cluster.job("train").unwrap());
    assert_eq!((a2.zone(), a2.labels().count(), a2.resource("fpga").used), (Some("a"), 0, 2));
    assert!(
        train.nodes().eq(["a2"; 2])
            && train.labels().eq([("team", "ml")])
            && cluster.domain("db").unwrap().labels().eq([("app", "db")])
    );
    let caps: Vec<_> = cluster
        .quotas()
        .flat_map(|quota| quota.caps().map(move |(key, usage)| (quota.name(), key, usage.used)))
        .collect();
    assert_eq!(caps, [("ml", "cores", 8000)]);

    let refusal = cluster.change(&command("node drain b2"), &cancel).unwrap_err();
    assert_eq!(
        (refusal.blocked(), refusal.wanted(), refusal.fit(), refusal.unsure().len()),
        (vec!["cache"], Some(2), Some(1), 0)
    );
    let fix = refusal.fixes(&cancel).unwrap().remove(0);
    assert_eq!(
        (&*fix.summary, &*fix.cost, fix.plan.commands.len()),
        ("scale up cache", "1 replica moves, 1 task moves", 2)
    );
    assert_eq!(fix.plan.outcome.cluster().node("b2").unwrap().state(), "cordoned");

    let refusal = cluster.apply(&command("submit j --resources fpga=1")).unwrap_err();
    let cause: Cause = *refusal.nodes().next().unwrap().1.first().unwrap();
    assert_eq!((cause.code(), cause.need_and_free()), ("fpga", Some((1, 0))));

    let outcome = cluster
        .change(
            &command("submit j --resources fpga=1 --priority 1 --preempt --unmodelled other"),
            &cancel,
        )
        .unwrap();
    let caveat = &outcome.unsure()[0];
    assert_eq!(
        (outcome.victims().collect(), caveat.name(), caveat.rule()),
        (vec!["train"], "j", "other")
    );

    let ml = command("submit j --cores 1 --labels team=ml");
    let [fit, spare] =
        [cluster.fit(&ml, &cancel).unwrap(), cluster.fit_surviving(&ml, &cancel).unwrap()];
    assert_eq!(
        (fit.count, fit.limited_by.as_deref(), fit.unsure.len(), spare.count),
        (Some(4), Some("over_quota"), 0, Some(0))
    );
    let zones = cluster
        .survive(&Drill::default().zones().allow_degraded().ignore("train"), &cancel)
        .unwrap();
    assert_eq!(
        (&*zones[0].name, zones[0].survives, &zones[0].waiting),
        ("a", true, &vec!["train".to_owned()])
    );
    let buy = |cluster: &Cluster| {
        cluster.grow(&[command("rescale web 9")], &["c1"], &cancel).unwrap().remove(0)
    };
    assert_eq!(buy(&cluster).count, Some(4));
    let purchase = buy(&cluster.apply(&command("set survive false")).unwrap().0);
    assert_eq!(
        (purchase.count, purchase.price, purchase.command),
        (Some(1), Some(0.5), Some(command("node add new1 --like c1")))
    );
    let lopsided = applied(&cluster, "submit s --service --cores 2 --count 4 --nodes a1=4");
    assert_eq!(lopsided.rebalance(Some(1), &cancel).unwrap().commands.len(), 1);

    let many = Cluster::default()
        .change(&NodeBuilder::new("n[1-5003]", 1000, GIB).build().unwrap(), &cancel)
        .unwrap();
    assert_eq!((many.events().count(), many.events_omitted()), (5000, 3));
}

#[test]
fn every_share_figure_can_be_read() {
    let plan = "group = [{ name = 'default', policy = 'ownership' }]\nconsumer = [{ name = 'a', own = 4, demand = 1 }, { name = 'b', own = 2, demand = 9, ratio = 3 }]";
    let cluster = Cluster::from_toml(&format!(
        "node = [{{ name = 'n', cores = 10, memory = '8G' }}]\n{plan}"
    ))
    .unwrap();
    let [a, b] = [0, 1].map(|at| cluster.consumers().nth(at).unwrap());
    assert_eq!(
        [
            b.allocated_own(),
            b.allocated_share(),
            b.allocated_borrow(),
            a.allocated_lend(),
            b.share_quota(),
            b.planned_quota()
        ],
        [2, 4, 3, 3, 4, 5]
    );
    assert!(b.ratio() == 3.0 && b.borrow_from().eq([("a", 3)]) && a.lend_to().eq([("b", 3)]));
}

#[test]
fn an_assumption_is_told_apart_from_a_doubt() {
    let cluster = applied(&Cluster::default(), "set unmodelled submit_filter");
    let cluster = applied(&cluster, "node add n1 --cores 4 --memory 8GiB");
    let outcome =
        cluster.change(&"submit j --cores 1".parse().unwrap(), &Default::default()).unwrap();
    assert_eq!((outcome.unsure().len(), outcome.assumes().len()), (0, 1));
}
