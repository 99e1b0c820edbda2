//! Many streams over the one byte stream that a back end provides.

use std::future::poll_fn;
use std::io;
use std::task::Poll;

use tokio::io::{AsyncRead, AsyncWrite, BufStream};
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};
pub use yamux::Mode;

pub type Stream = Compat<yamux::Stream>;

/// Going over this ends the connection, so the guest stays well under it.
pub const MAX_STREAMS: usize = 512;

/// Opens streams. The connection closes when the last clone is dropped.
#[derive(Clone)]
pub struct Opener(mpsc::UnboundedSender<oneshot::Sender<Stream>>);

/// The streams that the other side opens. Ends when the connection does.
pub type Incoming = mpsc::UnboundedReceiver<Stream>;

impl Opener {
    pub async fn open(&self) -> io::Result<Stream> {
        let closed = || io::Error::new(io::ErrorKind::BrokenPipe, "the channel is closed");
        let (sender, receiver) = oneshot::channel();
        self.0.send(sender).map_err(|_| closed())?;
        receiver.await.map_err(|_| closed())
    }
}

pub fn start(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    mode: Mode,
) -> (Opener, Incoming) {
    let mut config = yamux::Config::default();
    // The least that yamux allows. It keeps each stream's buffer from growing, so memory stays flat.
    config
        .set_max_num_streams(MAX_STREAMS)
        .set_max_connection_receive_window(Some(MAX_STREAMS * 256 * 1024));
    config.set_split_send_size(64 * 1024);
    // Each write wakes every process that relays it, and yamux writes a frame in two.
    let socket = BufStream::new(socket);
    let mut connection = yamux::Connection::new(socket.compat(), config, mode);
    let (opener, mut requests) = mpsc::unbounded_channel::<oneshot::Sender<Stream>>();
    let (accepted, incoming) = mpsc::unbounded_channel();
    let mut waiting: Option<oneshot::Sender<Stream>> = None;
    tokio::spawn(poll_fn(move |cx| {
        loop {
            if waiting.is_none() {
                match requests.poll_recv(cx) {
                    Poll::Ready(None) => return Poll::Ready(()),
                    Poll::Ready(request) => waiting = request,
                    Poll::Pending => {}
                }
            }
            if let Some(request) = waiting.take() {
                match connection.poll_new_outbound(cx) {
                    Poll::Ready(Ok(stream)) => {
                        let _ = request.send(stream.compat());
                        continue;
                    }
                    Poll::Ready(Err(_)) => return Poll::Ready(()),
                    Poll::Pending => waiting = Some(request),
                }
            }
            match std::task::ready!(connection.poll_next_inbound(cx)) {
                Some(Ok(stream)) => drop(accepted.send(stream.compat())),
                Some(Err(_)) | None => return Poll::Ready(()),
            }
        }
    }));
    (Opener(opener), incoming)
}
