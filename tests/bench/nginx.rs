//! The yardstick: nginx as a proxy with keep-alive, which reads no body, stores nothing and logs nothing.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};

use crate::harness::eventually;

pub struct Nginx {
    pub url: String,
    process: Child,
    _home: tempfile::TempDir,
}

impl Nginx {
    pub fn start(destination: SocketAddr) -> Nginx {
        let (home, address) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
        let config = format!(
            r#"daemon off; worker_processes auto; pid nginx.pid; error_log stderr;
            events {{ worker_connections 4096; }}
            http {{
                access_log off; client_body_buffer_size 128k; keepalive_requests 100000000;
                client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
                upstream destination {{ server {destination}; keepalive 256; keepalive_requests 100000000; }}
                server {{
                    listen {address} reuseport;
                    location / {{ proxy_pass http://destination; proxy_http_version 1.1; proxy_set_header Connection ""; }}
                }}
            }}"#
        );
        std::fs::write(home.path().join("nginx.conf"), config).unwrap();
        // Debian keeps it off an ordinary user's PATH.
        let start =
            |program| Command::new(program).args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(home.path()).spawn();
        let process = start("nginx").or_else(|_| start("/usr/sbin/nginx")).expect("the benchmark needs `nginx`");
        let nginx = Nginx { url: format!("http://{address}/in"), process, _home: home };
        eventually("nginx to listen", || TcpStream::connect(address).ok());
        nginx
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Nginx {
    /// With SIGTERM, since SIGKILL would leave its workers running.
    fn drop(&mut self) {
        Command::new("sh").args(["-c", &format!("kill {}", self.pid())]).status().unwrap();
        self.process.wait().unwrap();
    }
}
