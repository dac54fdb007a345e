use std::sync::{Arc, LazyLock, Mutex};

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;

use super::{Exchange, eventually};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

type Answer = Arc<dyn Fn(&Exchange) -> Response + Send + Sync>;

/// An HTTP server that records every request, and by default answers 200 `{}`.
#[derive(Clone)]
pub struct Destination {
    pub url: String,
    requests: Arc<Mutex<Vec<Exchange>>>,
    answer: Arc<Mutex<Answer>>,
    /// Bound but not listening, so that connections are refused and nobody else can take the port.
    dormant: Arc<Mutex<Option<TcpSocket>>>,
}

impl Destination {
    pub fn up() -> Destination {
        let destination = Destination::down();
        destination.come_up();
        destination
    }

    pub fn down() -> Destination {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let answer: Answer = Arc::new(|_| ([("content-type", "application/json")], "{}").into_response());
        let url = format!("http://{}", socket.local_addr().unwrap());
        Destination {
            url,
            requests: Arc::default(),
            answer: Arc::new(Mutex::new(answer)),
            dormant: Arc::new(Mutex::new(Some(socket))),
        }
    }

    pub fn come_up(&self) {
        let (requests, answer) = (self.requests.clone(), self.answer.clone());
        let handle = async move |request: Request| {
            let (parts, body) = request.into_parts();
            let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return Response::default() };
            let exchange = Exchange {
                status: 0,
                method: parts.method.to_string(),
                path: parts.uri.to_string(),
                headers: parts.headers,
                body: body.into(),
            };
            requests.lock().unwrap().push(exchange.clone());
            let answer = answer.lock().unwrap().clone();
            tokio::task::spawn_blocking(move || answer(&exchange)).await.unwrap()
        };
        let _context = RUNTIME.enter();
        let listener = self.dormant.lock().unwrap().take().unwrap().listen(1024).unwrap();
        RUNTIME.spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
    }

    /// `answer` gives a status and the rest of the response. It may block.
    pub fn answer<R: IntoResponse>(&self, answer: impl Fn(&Exchange) -> (u16, R) + Send + Sync + 'static) {
        *self.answer.lock().unwrap() = Arc::new(move |request| {
            let (status, rest) = answer(request);
            (axum::http::StatusCode::from_u16(status).unwrap(), rest).into_response()
        });
    }

    /// The requests so far at `path`, whatever their query, in the order of their arrival.
    pub fn at(&self, path: &str) -> Vec<Exchange> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.path.split('?').next() == Some(path))
            .cloned()
            .collect()
    }

    pub fn texts(&self, path: &str) -> Vec<String> {
        self.at(path).iter().map(Exchange::text).collect()
    }

    #[track_caller]
    pub fn wait(&self, path: &str, count: usize) -> Vec<Exchange> {
        eventually(&format!("{count} requests at {path}"), || {
            Some(self.at(path)).filter(|requests| requests.len() >= count)
        })
    }
}
