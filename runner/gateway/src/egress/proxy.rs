//! The same web, for a client that has been told to use a proxy.

use std::sync::Arc;

use http::uri::Authority;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::session::Session;

const MAX_HEAD_BYTES: u64 = 16 << 10;

impl Session {
    /// A tunnel is granted at once, and ends here like any other connection.
    pub async fn serve_proxy(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) {
        let mut stream = BufReader::new(stream);
        if !stream.fill_buf().await.is_ok_and(|start| start.starts_with(b"CONNECT ")) {
            return self.serve_web(80, stream).await;
        }
        let (mut head, mut limited) = (String::new(), (&mut stream).take(MAX_HEAD_BYTES));
        while limited.read_line(&mut head).await.is_ok_and(|length| length > "\r\n".len()) {}
        let port =
            head.split(' ').nth(1).and_then(|target| target.parse::<Authority>().ok()?.port_u16());
        if let Some(port) = port
            && stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.is_ok()
        {
            self.serve_web(port, stream).await;
        }
    }
}
