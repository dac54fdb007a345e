//! Passwords, random secrets and cookies.

use std::sync::OnceLock;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use aws_lc_rs::digest::SHA256;
use axum::http::{HeaderMap, HeaderName, header};
use cookie::{Cookie, SameSite};
use tokio::sync::Semaphore;

/// Each hash takes a core and 19 MiB, which a flood of logins must not take from the bus.
static HASHING: Semaphore = Semaphore::const_new(1);

pub(super) async fn hash_password(password: &str) -> String {
    in_turn(|| hash(password)).await
}

/// It takes as long when there is no such user, so that the time does not tell who exists.
pub(super) async fn password_matches(password: &str, stored: Option<&str>) -> bool {
    static NOBODYS: OnceLock<String> = OnceLock::new();
    in_turn(|| {
        let stored = PasswordHash::new(stored.unwrap_or_else(|| NOBODYS.get_or_init(|| hash(&random(16)))));
        stored.is_ok_and(|stored| Argon2::default().verify_password(password.as_bytes(), &stored).is_ok())
    })
    .await
}

async fn in_turn<T>(work: impl FnOnce() -> T) -> T {
    let _turn = HASHING.acquire().await;
    tokio::task::block_in_place(work)
}

fn hash(password: &str) -> String {
    Argon2::default().hash_password(password.as_bytes()).expect("the default parameters are valid").to_string()
}

/// This many random bytes, as hex digits.
pub(super) fn random(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    aws_lc_rs::rand::fill(&mut random).expect("the system gives random numbers");
    hex::encode(random)
}

/// What is stored of a token or a session's cookie.
pub(super) fn digest(secret: &str) -> String {
    hex::encode(aws_lc_rs::digest::digest(&SHA256, secret.as_bytes()))
}

pub(super) fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().into())
}

/// `Lax` lets a link from elsewhere open a page. No GET changes anything, and the rest need the CSRF token too.
pub(super) fn set_cookie(name: &str, value: &str, seconds: i64, secure: bool) -> (HeaderName, String) {
    let cookie = Cookie::build((name, value)).path("/").http_only(true).same_site(SameSite::Lax).secure(secure);
    (header::SET_COOKIE, cookie.max_age(cookie::time::Duration::seconds(seconds)).to_string())
}
