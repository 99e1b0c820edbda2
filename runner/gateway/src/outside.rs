//! A session's requests to allowed hosts and MCP servers, each of which is stored or replayed.

use std::sync::Arc;

use tokio::runtime::{Handle, RuntimeFlavor};

use crate::answers::{Answer, Request};
use crate::gateway::Source;
use crate::session::{Session, Stop};

/// Who answers for hosts and servers.
pub(crate) enum Outside {
    Live,
    Closed,
    Recorded,
}

/// Stores its answer when it is dropped, so that one which never came is stored too.
pub(crate) struct Entry {
    session: Arc<Session>,
    request: Request,
    pub answer: Answer,
}

impl Session {
    pub(crate) fn outside(&self) -> Outside {
        match self.gateway.source {
            _ if self.gateway.reaches_outside => Outside::Live,
            Source::Recording => Outside::Recorded,
            _ => Outside::Closed,
        }
    }

    pub(crate) fn begin_entry(self: &Arc<Self>, target: &str, content: &[u8]) -> Entry {
        let request = Request::new(&self.gateway.scrubber, target, content);
        Entry { session: Arc::clone(self), request, answer: Answer::Never }
    }
}

impl Entry {
    /// The recorded answer. Where there is none the attempt is an error, and its agent is stopped.
    pub async fn replay(&self) -> Answer {
        let session = &self.session;
        let turn = session.turns().max(1) as usize;
        match session.spec.answers.replay(&self.request, session.spec.role, turn) {
            Ok(Answer::Never) => std::future::pending().await,
            Ok(answer) => answer,
            Err(fault) => {
                session.stop().raise(Stop::Fault(fault.clone()));
                Answer::Refused(fault.message)
            }
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let (session, answer) = (&self.session, std::mem::replace(&mut self.answer, Answer::Never));
        let store =
            || session.spec.answers.append(&self.request, answer, &session.gateway.scrubber);
        // To search a large archive for a secret takes seconds, which other trials must not wait for.
        session.note_storage(match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
            Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(store),
            _ => store(),
        });
    }
}
