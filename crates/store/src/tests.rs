//! With `WHARF_TEST_POSTGRES` set to a server's URL, each test gets a database there instead of SQLite.

use model::{Body, Entry, Id, Message, Progress, Status, Trail, Values};
use serde_json::json;

use super::*;

const PORT: PortId = PortId(1);

struct Fixture {
    folder: tempfile::TempDir,
    url: Option<String>,
    store: Store,
    writer: Writer,
    application: ApplicationId,
}

async fn fixture() -> Fixture {
    let Ok(server) = std::env::var("WHARF_TEST_POSTGRES") else { return fixture_on(None).await };
    let (name, pool) =
        (format!("test_{}", uuid::Uuid::new_v4().simple()), sqlx::PgPool::connect(&server).await.unwrap());
    sqlx::raw_sql(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&pool).await.unwrap();
    fixture_on(Some(format!("{}/{name}", server.rsplit_once('/').unwrap().0))).await
}

async fn fixture_on(url: Option<String>) -> Fixture {
    let folder = tempfile::tempdir().unwrap();
    let (store, writer) = Store::open(place(&folder, &url, "cd")).await.unwrap();
    let mut fixture = Fixture { folder, url, store, writer, application: ApplicationId(0) };
    fixture.application = fixture.save(0, false, &json!({})).await.unwrap().id;
    fixture
}

fn place(folder: &tempfile::TempDir, url: &Option<String>, key: &str) -> Place {
    Place { folder: folder.path().into(), url: url.clone(), key: Some(key.repeat(32).parse().unwrap()) }
}

fn saving(based_on: i64, ordered: bool, document: &model::Json) -> Saving<'_> {
    Saving {
        name: "Shop",
        document,
        author: "test",
        based_on,
        ports: vec![("Out".into(), ordered)],
        renamed_port: None,
        deletes: false,
    }
}

fn info(id: i64, status: Status) -> RunInfo {
    let variables: Values = [("N".into(), expr::Value::text(format!("\"{id}")))].into_iter().collect();
    RunInfo {
        id: Id(id),
        port: PORT,
        status,
        flow: Id(1),
        parent: None,
        message_type: None,
        error: None,
        terms: Terms::new([], &variables),
    }
}

/// One message for the runs with these ids, which are due and unowned unless `adjust` says otherwise.
fn publish(ids: &[i64], adjust: impl Fn(&mut Pending)) -> Change {
    let (first, last) = (Id(ids[0]), Id(ids[ids.len() - 1]));
    let message = Message { body: Body::new(format!("body {}", first.0), None), ..Message::default() };
    let pending = ids.iter().map(|id| {
        let mut row = Pending::new(info(*id, Status::Waiting), &Progress::at(Entry::Outbound(0)));
        (row.message, row.due_at, row.size) = (Some(first), Some(0), 100);
        adjust(&mut row);
        row
    });
    Change {
        messages: vec![StoredMessage::new(first, (first, last), &message)],
        pending: pending.collect(),
        ..Change::default()
    }
}

fn complete(taken: &Taken) -> Change {
    let finished = vec![Finished::new(info(taken.row.run.id.0, Status::Completed), &Trail::default())];
    Change { removed: vec![taken.row.removed()], finished, ..Change::default() }
}

fn ordered(key: &'static str) -> impl Fn(&mut Pending) {
    move |row| (row.ordering_key, row.due_at) = (Some(Key::ordering(PORT, key)), None)
}

fn ids(taken: &[Taken]) -> Vec<i64> {
    taken.iter().map(|taken| taken.row.run.id.0).collect()
}

impl Fixture {
    /// Commits, and takes what is due.
    async fn commit(&mut self, changes: &[Change]) -> Vec<Taken> {
        let due = [Due { port: PORT, runs: 1000, bytes: u64::MAX }];
        self.writer.commit(&changes.iter().collect::<Vec<_>>(), &due).await.unwrap().pages.remove(0).runs
    }

    async fn save(&mut self, based_on: i64, ordered: bool, document: &model::Json) -> Result<Saved> {
        self.writer.save(&saving(based_on, ordered, document), async { Ok(()) }).await
    }

    async fn ledger(&self) -> Vec<(Status, u64)> {
        let counts = self.store.ledger(self.application).await.unwrap();
        counts.into_iter().map(|(_, status, runs)| (status, runs)).filter(|(_, runs)| *runs > 0).collect()
    }

    async fn rows(&self, table: &str) -> i64 {
        self.store.readers.fetch(&format!("SELECT count(*) FROM {table}"), sql::args![]).await.unwrap()[0]
            .get(0)
            .unwrap()
    }

    async fn restart(self, key: &str) -> Result<Fixture> {
        self.store.close().await;
        drop(self.writer);
        let (store, writer) = Store::open(place(&self.folder, &self.url, key)).await?;
        Ok(Fixture { store, writer, ..self })
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shared_message_goes_with_its_last_run() {
    let mut f = fixture().await;
    let all: Vec<i64> = (1..=150).collect();
    let taken = f.commit(&[publish(&all, |_| {})]).await;
    assert_eq!(ids(&taken), all);
    f.commit(&taken[1..].iter().map(complete).collect::<Vec<_>>()).await;
    assert_eq!(f.store.pending_message(Id(1)).await.unwrap().unwrap().body.bytes(), "body 1");
    assert_eq!(f.ledger().await, [(Status::Waiting, 1), (Status::Completed, 149)]);
    f.commit(&[complete(&taken[0])]).await;
    assert_eq!((f.rows("messages").await, f.rows("pending").await), (0, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_page_stops_at_its_limits_and_says_when_the_next_run_is_due() {
    let mut f = fixture().await;
    let later = now_millis() + 60_000;
    f.writer
        .commit(&[&publish(&[1, 2, 3, 4], |_| {}), &publish(&[5], |row| row.due_at = Some(later))], &[])
        .await
        .unwrap();
    for (runs, bytes, expected, next_due) in [(9, 1, vec![1], 0), (1, 999, vec![2], 0), (9, 999, vec![3, 4], later)] {
        let page = f.writer.commit(&[], &[Due { port: PORT, runs, bytes }]).await.unwrap().pages.remove(0);
        assert_eq!((ids(&page.runs), page.next_due), (expected, Some(next_due)));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_owner_can_change_a_run_and_a_restart_lets_go() {
    let mut f = fixture().await;
    let taken = f.commit(&[publish(&[1], |_| {})]).await;
    assert!(!taken[0].row.interrupted && f.commit(&[]).await.is_empty());
    let mut f = f.restart("cd").await.unwrap();
    let refused = f.writer.commit(&[&publish(&[2], |_| {}), &complete(&taken[0])], &[]).await;
    assert_eq!(refused.unwrap_err(), Error::Conflict);
    let again = f.commit(&[]).await;
    assert_eq!((ids(&again), again[0].row.interrupted), (vec![1], true));
    assert_eq!((f.ledger().await, f.writer.node().last_id), (vec![(Status::Waiting, 1)], Id(1)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_gives_one_run_at_a_time_and_a_held_one_blocks_only_its_own() {
    let mut f = fixture().await;
    let held = publish(&[1], |row| {
        ordered("a")(row);
        row.run.status = Status::Error;
    });
    let taken = f.commit(&[held, publish(&[2], ordered("a")), publish(&[3, 4], ordered("b"))]).await;
    assert_eq!(ids(&taken), [3]);
    assert_eq!(ids(&f.commit(&[complete(&taken[0])]).await), [4]);
    let (held, through) = f.writer.take(&[Id(1), Id(4)], 1000).await.unwrap();
    assert_eq!((ids(&held), through), (vec![1], 2));
    assert_eq!(ids(&f.commit(&[complete(&held[0])]).await), [2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backlog_follows_its_port_into_order_and_out() {
    let mut f = fixture().await;
    f.writer.commit(&[&publish(&[1, 2, 3], |_| {})], &[]).await.unwrap();
    f.save(1, true, &json!({})).await.unwrap();
    assert_eq!(ids(&f.commit(&[]).await), [1]);
    f.save(2, false, &json!({})).await.unwrap();
    assert_eq!(ids(&f.commit(&[]).await), [2, 3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_known_receipt_leaves_its_change_out_until_it_expires() {
    let mut f = fixture().await;
    let with = |id: i64, text: &str, expires_at: i64| Change {
        receipts: vec![Receipt { key: Key::new(PORT, "test", text), flow: Id(id), expires_at }],
        ..publish(&[id], |_| {})
    };
    let taken = f.commit(&[with(1, "a", i64::MAX), with(2, "a", i64::MAX), with(3, "b", 0)]).await;
    assert_eq!(ids(&taken), [1, 3]);
    let repeats = f.writer.commit(&[&with(4, "a", i64::MAX), &with(5, "b", i64::MAX)], &[]).await.unwrap().repeats;
    assert_eq!(repeats.iter().map(|repeat| repeat.map(|repeat| repeat.flow)).collect::<Vec<_>>(), [Some(Id(1)), None]);
}

#[tokio::test(flavor = "multi_thread")]
async fn stale_variables_and_stale_saves_conflict() {
    let mut f = fixture().await;
    let read = f.store.variables(f.application).await.unwrap();
    let values: Values = [("N".into(), expr::Value::integer(1))].into_iter().collect();
    let change = Change { variables: Some(Variables { values: values.clone(), ..read }), ..Change::default() };
    f.writer.commit(&[&change], &[]).await.unwrap();
    let refused = f.writer.commit(&[&Change::default(), &change], &[]).await;
    assert_eq!(refused.unwrap_err(), Error::Overtaken { change: 1, caller: None });
    assert_eq!(f.store.variables(f.application).await.unwrap().values, values);
    assert_eq!(f.save(0, false, &json!({})).await.unwrap_err(), Error::Conflict);
}

#[tokio::test(flavor = "multi_thread")]
async fn secrets_are_sealed_and_need_their_key() {
    let mut f = fixture().await;
    let document = json!({"authentications": {"Erp": {"type": "bearer", "token": "very-secret"}}});
    f.save(1, false, &document).await.unwrap();
    for file in std::fs::read_dir(f.folder.path()).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("very-secret"));
    }
    assert_eq!(f.rows("revisions WHERE instr(document, 'very-secret') > 0").await, 0);
    assert_eq!(f.store.application("Shop", None).await.unwrap().unwrap().with_secrets(), document);
    assert!(Store::open(place(&f.folder, &f.url, "cd")).await.err().unwrap().to_string().contains("another Wharf"));
    let refusal = f.restart("ab").await.err().unwrap();
    assert!(refusal.to_string().contains("not the one"), "{refusal}");
}

#[tokio::test(flavor = "multi_thread")]
async fn search_spans_both_tables_and_retention_spares_held_runs() {
    let mut f = fixture().await;
    let held = |row: &mut Pending| (row.run.status, row.due_at, row.refused) = (Status::Error, None, row.run.id.0 == 2);
    let taken = f.commit(&[publish(&[1, 2], held), publish(&[3, 30], |_| {})]).await;
    f.commit(&taken.iter().map(complete).collect::<Vec<_>>()).await;
    let store = f.store.clone();
    let found =
        async |filter: Filter| store.runs(&filter, 3).await.unwrap().iter().map(|r| r.run.id.0).collect::<Vec<_>>();
    assert_eq!(found(Filter::default()).await, [30, 3, 2]);
    assert_eq!(found(Filter { statuses: vec![Status::Error], before: Some(Id(2)), ..Filter::default() }).await, [1]);
    assert_eq!(found(Filter { terms: vec![("variable.N".into(), "\"3".into())], ..Filter::default() }).await, [3]);

    let last = f.store.oldest_chunk(Id(30)).await.unwrap().unwrap();
    assert_eq!((last, f.store.refused_runs(f.application, last).await.unwrap()), (Id(3), vec![Id(2)]));
    assert_eq!(f.writer.forget(last).await.unwrap(), 1);
    assert_eq!(found(Filter::default()).await, [30, 2, 1]);
    assert_eq!(f.ledger().await, [(Status::Completed, 2), (Status::Error, 2)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn writing_resumes_after_the_disk_was_full() {
    let mut f = fixture_on(None).await;
    let allow = async |writer: &mut Writer, pages: u32| {
        let mut transaction = writer.connection.begin().await.unwrap();
        transaction.execute(&format!("PRAGMA max_page_count = {pages}"), sql::args![]).await.unwrap();
    };
    allow(&mut f.writer, 1).await;
    let mut large = publish(&[1], |_| {});
    large.messages[0].body = Body::new(vec![0; 1 << 20], None);
    assert!(matches!(f.writer.commit(&[&large], &[]).await, Err(Error::Unavailable(_))));
    allow(&mut f.writer, 1_000_000).await;
    assert_eq!(ids(&f.commit(&[large]).await), [1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_index_finds_what_a_scan_would_also_for_late_runs_and_after_retention() {
    let mut f = fixture().await;
    let finish = |ids: Vec<i64>, status| Change {
        finished: ids
            .into_iter()
            .map(|id| Finished::new(RunInfo { flow: Id(id), ..info(id, status) }, &Trail::default()))
            .collect(),
        ..Change::default()
    };
    f.commit(&[finish((1..=13_000).map(|n| n * 2).collect(), Status::Completed)]).await;
    let store = f.store.clone();
    let index = async |writer: &mut Writer| {
        while let Some(last) = store.next_block(Id(i64::MAX)).await.unwrap() {
            writer.add_block(last).await.unwrap();
        }
        for block in store.stale_blocks().await.unwrap() {
            writer.set_filter(block, &store.build_filter(block).await.unwrap()).await.unwrap();
        }
    };
    let found =
        async |filter: Filter| store.runs(&filter, 3).await.unwrap().iter().map(|r| r.run.id.0).collect::<Vec<_>>();
    let valued = |id: i64| Filter { terms: vec![("variable.N".into(), format!("\"{id}"))], ..Filter::default() };
    let failed = || Filter {
        statuses: vec![Status::Exception],
        applications: Some(vec!["Shop".into()]),
        port: Some("Out".into()),
        ..Filter::default()
    };
    index(&mut f.writer).await;
    assert_eq!(f.rows("block_filters").await, 3);
    for id in [2, 8192, 8194, 24_576, 24_578, 26_000] {
        assert_eq!(
            (found(valued(id)).await, found(Filter { flow: Some(Id(id)), ..Filter::default() }).await),
            (vec![id], vec![id])
        );
    }
    assert_eq!(found(Filter { before: Some(Id(8196)), ..Filter::default() }).await, [8194, 8192, 8190]);
    let mut ranges = blocks::Ranges::new(&valued(9000));
    let mut connection = store.readers.snapshot().await.unwrap();
    for expected in [Some((24_577, i64::MAX)), Some((8193, 16_385)), Some((0, 1)), None] {
        assert_eq!(ranges.next(&mut connection).await.unwrap().map(|(first, end)| (first.0, end.0)), expected);
    }

    drop(connection);
    f.writer.forget(Id(10_000)).await.unwrap();
    f.commit(&[finish(vec![7, 20_001], Status::Exception)]).await;
    for _ in ["before", "after the filters are rebuilt"] {
        assert_eq!((found(failed()).await, found(valued(7)).await), (vec![20_001, 7], vec![7]));
        index(&mut f.writer).await;
    }
    assert!(store.stale_blocks().await.unwrap().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn any_text_and_any_bytes_can_be_held() {
    let mut f = fixture().await;
    let mut change = publish(&[1], |row| (row.run.status, row.run.error) = (Status::Error, Some("'?{\0}".into())));
    let bytes: Vec<u8> = (0..=255).cycle().take(2 * parts::PART + 1).collect();
    change.messages[0].body = Body::new(bytes.clone(), None);
    change.pending[0].size = bytes.len() as u64;
    let taken = f.commit(&[change]).await;
    assert!(taken[0].row.run.error.as_ref().unwrap().starts_with("'?{") && taken[0].message.body.bytes() == &bytes);
    f.commit(&[complete(&taken[0])]).await;
    assert_eq!(f.rows("message_parts").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_body_comes_back_as_it_was_whether_or_not_it_compresses() {
    let (mut f, mut random) = (fixture().await, fastrand::Rng::with_seed(3));
    for id in 1..=24 {
        let (length, is_noise) = ([0, 2047, 2048, 70_000, (1 << 20) - 1, 1 << 20][id as usize % 6], id > 12);
        let bytes: Vec<u8> =
            (0..length).map(|at| if is_noise || at % 50 == 0 { random.u8(..) } else { b'a' }).collect();
        let message = Message { body: Body::new(bytes.clone(), Some("a/b".into())), ..Message::default() };
        let mut change = publish(&[id], |row| row.size = length as u64);
        change.messages[0] = StoredMessage::new(Id(id), (Id(id), Id(id)), &message);
        assert_eq!(change.messages[0].is_packed, !is_noise && (2048..1 << 20).contains(&length));
        let taken = f.commit(&[change]).await.remove(0).message.body;
        assert!(taken.bytes() == &bytes && taken.content_type().is_some_and(|text| text == "a/b"));
    }
}
