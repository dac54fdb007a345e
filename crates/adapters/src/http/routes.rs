//! Which port a request is for. Lookups take no lock.

use std::borrow::Cow;
use std::sync::Arc;

use arc_swap::ArcSwap;
use foldhash::HashMap;
use hyper::Method;
use percent_encoding::percent_decode_str;

pub(super) struct Routes<T>(ArcSwap<Table<T>>);

pub(super) struct Route<T> {
    pub path: Path,
    pub methods: Vec<Method>,
    pub port: T,
}

/// Keeps a route in its table until it is dropped.
pub(super) struct Registration<T>(Arc<Routes<T>>, Arc<Route<T>>);

/// Where two routes fit a request, the one whose first `{name}` comes later wins, and then the newer one. So during a
/// save the new port takes over before the old one has gone.
struct Table<T> {
    all: Vec<Arc<Route<T>>>,
    plain: HashMap<String, Vec<Arc<Route<T>>>>,
    with_names: Vec<Arc<Route<T>>>,
}

/// A port's `path`. A slash at the end means nothing, here or in a request.
#[derive(Debug, Clone)]
pub(super) struct Path(Vec<Segment>);

#[derive(Debug, Clone)]
enum Segment {
    Text(String),
    Name(String),
}

impl<T> Routes<T> {
    /// The route, or else the methods that the path has.
    pub fn find(&self, method: &Method, path: &str) -> Result<Arc<Route<T>>, Vec<Method>> {
        let table = self.0.load();
        let (plain, others) = match path.contains('%') {
            true => (None, &table.all),
            false => (table.plain.get(path.trim_end_matches('/')), &table.with_names),
        };
        let fitting = plain.into_iter().flatten().chain(others.iter().filter(|route| route.path.fits(path)));
        match fitting.clone().find(|route| route.methods.contains(method)) {
            Some(route) => Ok(route.clone()),
            None => Err(fitting.flat_map(|route| route.methods.clone()).collect()),
        }
    }

    pub fn add(self: &Arc<Self>, route: Route<T>) -> Registration<T> {
        let route = Arc::new(route);
        self.0.rcu(|table| Table::new([&route].into_iter().chain(&table.all).cloned().collect()));
        Registration(self.clone(), route)
    }
}

impl<T> Default for Routes<T> {
    fn default() -> Routes<T> {
        Routes(ArcSwap::from_pointee(Table::new(vec![])))
    }
}

impl<T> Drop for Registration<T> {
    fn drop(&mut self) {
        let Registration(routes, gone) = self;
        routes.0.rcu(|table| Table::new(table.all.iter().filter(|route| !Arc::ptr_eq(route, gone)).cloned().collect()));
    }
}

impl<T> Table<T> {
    fn new(mut all: Vec<Arc<Route<T>>>) -> Table<T> {
        all.sort_by(|a, b| a.path.named().cmp(b.path.named()));
        let mut table = Table { all, plain: HashMap::default(), with_names: vec![] };
        for route in &table.all {
            match route.path.named().any(|is_named| is_named) {
                true => table.with_names.push(route.clone()),
                false => {
                    table.plain.entry(route.path.shape().trim_end_matches('/').into()).or_default().push(route.clone())
                }
            }
        }
        table
    }
}

impl Path {
    pub fn parse(text: &str) -> Result<Path, String> {
        if !text.starts_with('/') {
            return Err("a path starts with a slash, like /orders".into());
        }
        if text.contains(['?', '#']) {
            return Err("a path has no query; read one with {{Context.Query.name}}".into());
        }
        let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let segment = |part: &str| match part.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).filter(is_name)
        {
            Some(_) if text.matches(part).count() > 1 => Err(format!("`{part}` is in the path twice")),
            Some(name) => Ok(Segment::Name(name.into())),
            None if part.contains(['{', '}', '*']) => {
                Err(format!("`{part}` cannot be matched; a part that varies stands alone, like /orders/{{id}}"))
            }
            None => Ok(Segment::Text(decode(part).into())),
        };
        parts(text).map(segment).collect::<Result<_, _>>().map(Path)
    }

    /// The same for any two paths that fit the same requests.
    pub fn shape(&self) -> String {
        let parts = self.0.iter().map(|segment| match segment {
            Segment::Text(text) => text.replace('/', "%2F"),
            Segment::Name(_) => "{…}".into(),
        });
        format!("/{}", parts.collect::<Vec<_>>().join("/"))
    }

    /// Each `{name}`, with its value in a path that fits.
    pub fn values<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
        self.0.iter().zip(parts(path)).filter_map(|(segment, part)| match segment {
            Segment::Name(name) => Some((name.as_str(), decode(part))),
            Segment::Text(_) => None,
        })
    }

    fn fits(&self, path: &str) -> bool {
        let mut parts = parts(path);
        let next_fits = |segment: &Segment| match segment {
            Segment::Text(text) => parts.next().is_some_and(|part| decode(part) == *text),
            Segment::Name(_) => parts.next().is_some_and(|part| !part.is_empty()),
        };
        self.0.iter().all(next_fits) && parts.next().is_none()
    }

    fn named(&self) -> impl Iterator<Item = bool> {
        self.0.iter().map(|segment| matches!(segment, Segment::Name(_)))
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.trim_end_matches('/').split('/').skip(1)
}

fn decode(part: &str) -> Cow<'_, str> {
    percent_decode_str(part).decode_utf8_lossy()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(routes: &Arc<Routes<u8>>, method: Method, path: &str, port: u8) -> Registration<u8> {
        routes.add(Route { path: Path::parse(path).unwrap(), methods: vec![method], port })
    }

    #[test]
    fn the_most_exact_path_wins() {
        let routes = Arc::default();
        let paths = ["/{kind}/new", "/orders/{id}", "/orders/new", "/", "/größe/"];
        let _kept: Vec<_> = paths.iter().zip(0..).map(|(path, port)| add(&routes, Method::POST, path, port)).collect();
        let find = |path| routes.find(&Method::POST, path).ok().map(|route| route.port);
        assert_eq!(
            ["/x/new", "/orders/7/", "/orders/new", "/", "/gr%C3%B6%C3%9Fe"].map(find),
            [0, 1, 2, 3, 4].map(Some)
        );
        assert_eq!(["/orders/n%65w", "/orders/a%2Fb"].map(find), [Some(2), Some(1)]);
        assert_eq!(["/orders", "/orders//", "/orders/7/8", "/orders%2Fnew"].map(find), [None; 4]);
        assert_eq!(routes.find(&Method::GET, "/orders/7").err(), Some(vec![Method::POST]));
    }

    #[test]
    fn a_newer_route_takes_over_and_outlives_the_older() {
        let routes = Arc::default();
        let find = || Routes::find(&routes, &Method::POST, "/in").ok().map(|route| route.port);
        let (old, new) = (add(&routes, Method::POST, "/in", 1), add(&routes, Method::POST, "/in", 2));
        assert_eq!(find(), Some(2));
        drop(old);
        assert_eq!(find(), Some(2));
        drop(new);
        assert_eq!(find(), None);
    }

    #[test]
    fn a_path_that_cannot_match_is_refused() {
        for path in ["orders", "/orders?id=1", "/orders/{id}.json", "/{a}/{a}", "/orders/*", "/{}"] {
            assert!(Path::parse(path).is_err(), "{path}");
        }
    }
}
