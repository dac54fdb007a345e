//! An object store as a place for files. A folder is the start of a name, and an object appears whole.

use std::ffi::OsString;
use std::future::ready;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use arcstr::ArcStr;
use bytes::Bytes;
use foldhash::HashMap;
use futures_util::TryStreamExt;
use hyper::{Method, Request, StatusCode, header};
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequestBody, ReqwestConnector};
use object_store::limit::LimitStore;
use object_store::path::Path as Name;
use object_store::signer::Signer;
use object_store::{
    Attribute, Attributes, ClientOptions, Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode,
    PutOptions,
};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};
use uuid::Uuid;

use crate::file::{Done, EntryKind, Existing, Files, Stamp, remote_path};
use crate::remote::with_causes;

const KEY: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("wharfkey"));

/// Each needs a connection, and a small server cannot take a whole batch's handshakes at once.
const REQUESTS: usize = 16;

/// Enough for a clock that is somewhat wrong.
const SIGNATURE_LIFE: Duration = Duration::from_secs(900);

type Build = dyn Fn() -> object_store::Result<Clients> + Send + Sync;

pub(super) struct Clients {
    store: LimitStore<Box<dyn ObjectStore>>,
    /// These make the one request that the library lacks: a removal with a condition.
    signer: Box<dyn Signer>,
    http: HttpClient,
    removals: Semaphore,
}

#[derive(Clone)]
pub(super) struct Objects {
    site: Arc<Site>,
    content_type: Option<ArcStr>,
}

struct Site {
    shown: String,
    build: Box<Build>,
    /// Building it reads the system's root certificates.
    clients: OnceCell<Clients>,
    /// The ETags of the objects that are read and not yet removed. Without it, an object is looked at again just before
    /// its removal, since some stores that imitate S3 ignore the condition.
    tags: Option<Mutex<HashMap<PathBuf, String>>>,
}

impl Clients {
    pub fn new(store: impl ObjectStore + Signer + Clone, options: &ClientOptions) -> object_store::Result<Clients> {
        let (http, removals) = (ReqwestConnector::default().connect(options)?, Semaphore::new(REQUESTS));
        Ok(Clients {
            store: LimitStore::new(Box::new(store.clone()), REQUESTS),
            signer: Box::new(store),
            http,
            removals,
        })
    }
}

impl Objects {
    pub fn new(
        shown: String,
        heeds_conditions: bool,
        build: impl Fn() -> object_store::Result<Clients> + Send + Sync + 'static,
    ) -> Objects {
        let (clients, tags) = (OnceCell::new(), heeds_conditions.then(Mutex::default));
        Objects { site: Arc::new(Site { shown, build: Box::new(build), clients, tags }), content_type: None }
    }

    async fn clients(&self) -> io::Result<&Clients> {
        let build = || async {
            let site = self.site.clone();
            tokio::task::spawn_blocking(move || (site.build)()).await?.map_err(|error| {
                io::Error::new(ErrorKind::NotConnected, format!("the key or `ca` cannot be used: {error}"))
            })
        };
        self.site.clients.get_or_try_init(build).await
    }

    async fn open(&self, path: &Path) -> io::Result<(&dyn ObjectStore, Name)> {
        let name = Name::parse(remote_path(path)).map_err(|error| io::Error::new(ErrorKind::InvalidFilename, error))?;
        Ok((&self.clients().await?.store, name))
    }

    async fn get(&self, path: &Path, size: u64) -> io::Result<(Bytes, ObjectMeta)> {
        let (store, name) = self.open(path).await?;
        let found = store.get(&name).await.map_err(convert)?;
        let (object, mut pieces, mut bytes) =
            (found.meta.clone(), found.into_stream(), Vec::with_capacity(size as usize));
        while bytes.len() as u64 <= size
            && let Some(piece) = pieces.try_next().await.map_err(convert)?
        {
            bytes.extend_from_slice(&piece);
        }
        Ok((bytes.into(), object))
    }

    async fn put(&self, path: &Path, bytes: Bytes, key: Uuid, mode: PutMode) -> io::Result<()> {
        let (store, name) = self.open(path).await?;
        let content_type = self.content_type.as_ref().map(|text| (Attribute::ContentType, text.to_string()));
        let attributes = Attributes::from_iter(content_type.into_iter().chain([(KEY, key.simple().to_string())]));
        match store.put_opts(&name, bytes.into(), PutOptions { mode, attributes, ..PutOptions::default() }).await {
            Ok(_) => Ok(()),
            Err(error @ Error::NotFound { .. }) => Err(io::Error::new(ErrorKind::NotConnected, with_causes(&error))),
            Err(error) => Err(convert(error)),
        }
    }
}

impl Files for Objects {
    const APPEARS_WHOLE: bool = true;

    fn locate(&self, folder: &str) -> Result<PathBuf, String> {
        let name = Name::parse(folder.strip_prefix("./").unwrap_or(if folder == "." { "" } else { folder }));
        name.map(|name| name.to_string().into())
            .map_err(|_| format!("{} is not a folder like orders/new", expr::quote(folder)))
    }

    fn show(&self, path: &Path) -> String {
        format!("{}/{}", self.site.shown, remote_path(path))
    }

    fn labelling(&self, content_type: &ArcStr) -> Objects {
        let is_header = content_type.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        Objects { site: self.site.clone(), content_type: is_header.then(|| content_type.clone()) }
    }

    fn enter(&self, _: &Path) -> impl Done<()> {
        ready(Ok(()))
    }

    async fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Stamp)>> {
        let (store, folder) = self.open(folder).await?;
        let listed = store.list_with_delimiter(Some(&folder)).await.map_err(convert)?;
        // A console makes a folder by storing an empty object under its name.
        let files = listed.objects.iter().filter(|object| object.location != folder);
        Ok(files.filter_map(|object| Some((object.location.filename()?.into(), stamp(object)))).collect())
    }

    async fn stamp(&self, path: &Path) -> io::Result<Stamp> {
        let (store, name) = self.open(path).await?;
        Ok(stamp(&store.head(&name).await.map_err(convert)?))
    }

    async fn read(&self, path: &Path, size: u64) -> io::Result<Bytes> {
        Ok(self.get(path, size).await?.0)
    }

    async fn read_unchanged(&self, path: &Path, seen: Stamp) -> io::Result<Option<Bytes>> {
        let (bytes, object) = self.get(path, seen.size).await?;
        let is_unchanged = stamp(&object) == seen;
        if let Some((tags, tag)) = self.site.tags.as_ref().zip(object.e_tag).filter(|_| is_unchanged) {
            tags.lock().insert(path.into(), tag);
        }
        Ok(is_unchanged.then_some(bytes))
    }

    fn write(&self, path: &Path, bytes: Bytes, key: Uuid) -> impl Done<()> {
        self.put(path, bytes, key, PutMode::Overwrite)
    }

    fn write_new(&self, path: &Path, bytes: Bytes, key: Uuid) -> impl Done<()> {
        self.put(path, bytes, key, PutMode::Create)
    }

    async fn key(&self, path: &Path) -> io::Result<Option<Uuid>> {
        let (store, name) = self.open(path).await?;
        let found = store.get_opts(&name, GetOptions { head: true, ..GetOptions::default() }).await.map_err(convert)?;
        Ok(found.attributes.get(&KEY).and_then(|key| key.parse().ok()))
    }

    /// There is no such thing, and this answer makes the engine write a copy.
    fn rename(&self, _: &Path, _: &Path, _: Existing) -> impl Done<()> {
        ready(Err(ErrorKind::CrossesDevices.into()))
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        let (store, name) = self.open(path).await?;
        store.delete(&name).await.map_err(convert)
    }

    async fn remove_unchanged(&self, path: &Path, seen: Stamp) -> io::Result<()> {
        let ((store, name), clients) = (self.open(path).await?, self.clients().await?);
        let known = self.site.tags.as_ref().and_then(|tags| tags.lock().remove(path));
        let tag = match known {
            Some(tag) => tag,
            None => match store.head(&name).await.map_err(convert)? {
                object if stamp(&object) != seen => return Ok(()),
                object => object.e_tag.ok_or_else(|| io::Error::other("the store gives its objects no ETag"))?,
            },
        };
        let url = clients.signer.signed_url(Method::DELETE, &name, SIGNATURE_LIFE).await.map_err(convert)?;
        let request = Request::delete(url.as_str()).header(header::IF_MATCH, tag).body(HttpRequestBody::empty());
        let _turn = clients.removals.acquire().await;
        // The error is left out, since it may quote the signed address.
        let lost = |_| io::Error::new(ErrorKind::ConnectionAborted, "the store gave no answer to a removal");
        match clients.http.execute(request.map_err(io::Error::other)?).await.map_err(lost)?.status() {
            StatusCode::PRECONDITION_FAILED | StatusCode::NOT_FOUND => Ok(()),
            status if status.is_success() => Ok(()),
            status => Err(io::Error::other(format!("the store answered {status}"))),
        }
    }

    fn remove_folder(&self, _: &Path) -> impl Done<()> {
        ready(Ok(()))
    }
}

/// A listing and a single look differ in their fractions of a second, and in the quotes around the tag.
fn stamp(object: &ObjectMeta) -> Stamp {
    let modified = UNIX_EPOCH + Duration::from_secs(object.last_modified.timestamp().max(0) as u64);
    let tag = object.e_tag.as_deref().unwrap_or_default().trim_matches('"');
    Stamp {
        kind: EntryKind::File,
        size: object.size,
        modified,
        identity: BuildHasherDefault::<DefaultHasher>::default().hash_one(tag),
    }
}

fn convert(error: Error) -> io::Error {
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    let (transport, text) =
        (causes.find_map(|cause| cause.downcast_ref::<HttpError>()).map(HttpError::kind), with_causes(&error));
    // A refused listing comes with no type of its own.
    let is_refused = matches!(error, Error::PermissionDenied { .. } | Error::Unauthenticated { .. })
        || text.contains("403 Forbidden");
    match (error, transport) {
        _ if is_refused => io::Error::new(
            ErrorKind::PermissionDenied,
            format!("the access key was refused, or lacks the right: {text}"),
        ),
        (Error::NotFound { .. }, _) => io::Error::new(ErrorKind::NotFound, "there is no such object"),
        (Error::AlreadyExists { .. } | Error::Precondition { .. }, _) => ErrorKind::AlreadyExists.into(),
        (_, Some(HttpErrorKind::Connect)) => io::Error::new(ErrorKind::NotConnected, format!("cannot connect: {text}")),
        _ => io::Error::new(ErrorKind::ConnectionAborted, text),
    }
}
