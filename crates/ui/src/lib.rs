//! Serves the web UI, which the build script has embedded.

use axum::Router;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

/// Each file's address without its first slash, and its content.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// First parts of a path that are never a page, so that a mistyped call or an outdated script gets 404 and not HTML.
const NOT_PAGES: [&str; 6] = ["api", "auth", "metrics", "healthz", "readyz", "assets"];
/// Stands for the nonce in the built page; see `vite.config.ts`.
const NONCE: &str = "WHARF_NONCE";

/// Answers whatever the router that it is merged into has no route for.
pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new().fallback(serve)
}

async fn serve(method: Method, uri: Uri) -> Response {
    let path = uri.path().trim_start_matches('/');
    let reads = method == Method::GET || method == Method::HEAD;
    let is_page = !NOT_PAGES.iter().any(|first| path.split('/').next() == Some(first));
    match find(path).filter(|_| path != "index.html") {
        Some(content) if reads => asset(path, content),
        None if reads && is_page => page(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

fn find(path: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|(address, _)| *address == path).map(|(_, content)| *content)
}

/// Scripts come only from this server's files. The components write some styles at run time, and those carry the nonce.
fn page() -> Response {
    let nonce = uuid::Uuid::new_v4().simple().to_string();
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; font-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    );
    let html = String::from_utf8_lossy(find("index.html").unwrap_or_default()).replace(NONCE, &nonce);
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, &policy),
    ];
    (headers, html).into_response()
}

fn asset(path: &str, content: &'static [u8]) -> Response {
    let content_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("woff2") => "font/woff2",
        _ => "application/octet-stream",
    };
    // The names under assets/ hold a digest of their content.
    let caching = if path.starts_with("assets/") { "public, max-age=31536000, immutable" } else { "max-age=3600" };
    ([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, caching)], content).into_response()
}
