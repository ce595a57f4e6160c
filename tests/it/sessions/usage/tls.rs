//! Tests HTTPS against a loopback server whose certificate is signed by a private CA.

use std::io::{self, BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

/// Returns the URL of a server that accepts every request.
fn start_server() -> String {
    #[expect(deprecated, reason = "the product uses the same provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let certificate = fs::read(get_data_path("tls/server.der")).unwrap();
    let key =
        PrivateKeyDer::try_from(fs::read(get_data_path("tls/server-key.der")).unwrap()).unwrap();
    let builder =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = builder
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key);
    let config = Arc::new(config.unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
            // The handshake fails with a client that does not trust the CA.
            let _ = handle_request(StreamOwned::new(connection, socket));
        }
    });
    url
}

fn handle_request(stream: StreamOwned<ServerConnection, TcpStream>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut body_length = 0;
    for line in reader.by_ref().lines() {
        let line = line?.to_lowercase();
        if line.is_empty() {
            break;
        }
        if let Some(length) = line.strip_prefix("content-length: ") {
            body_length = length.parse().unwrap();
        }
    }
    reader.read_exact(&mut vec![0; body_length])?;
    reader
        .get_mut()
        .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")?;
    reader.get_mut().flush()
}

fn create_pending_push() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    set_user_config(&sandbox, &format!("usage.endpoint = '{}'", start_server()));
    append_lines(&sandbox, SESSION_ID, [build_output_response("a", 1)]);
    sandbox
}

#[test]
fn trusts_ca_in_system_trust_store() {
    let sandbox = create_pending_push();
    let mut command = sandbox.build_product_command("vibe-hooks");
    command
        .env("SSL_CERT_FILE", get_data_path("tls/ca.pem"))
        .args(["usage", "push"]);
    assert_eq!(
        ProcessOutput::run_command(&mut command).expect_success(),
        "Sent 1 series.\n"
    );
}

#[test]
fn rejects_unknown_ca_without_retry() {
    assert_eq!(
        create_pending_push()
            .run_cli(["usage", "push"])
            .expect_failure(),
        "error: cannot post to 127.0.0.1: invalid peer certificate: UnknownIssuer\n"
    );
}
