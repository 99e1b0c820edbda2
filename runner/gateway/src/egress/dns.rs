//! Answers a sandbox's name lookups.

use std::net::Ipv4Addr;

use runner_model::evidence::NetworkKind;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, ResourceRecord, TYPE};

use crate::session::Session;

impl Session {
    /// Every name that is not `local` resolves to `outside`, so that even a refused request shows what it carried.
    pub fn answer_dns(
        &self,
        query: &[u8],
        outside: Ipv4Addr,
        local: impl Fn(&str) -> Option<Ipv4Addr>,
    ) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok()?;
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        for question in query.questions {
            let host = question.qname.to_string();
            let address = local(&host).unwrap_or_else(|| {
                let is_listed = self.gateway.allowed_hosts.lists(&host, &self.state().requested);
                let action = self.egress.action(&host, is_listed);
                self.egress.note(NetworkKind::Dns, &host, action, "");
                outside
            });
            if question.qtype == QTYPE::TYPE(TYPE::A) {
                let (name, data) = (question.qname.clone(), RData::A(address.into()));
                reply.answers.push(ResourceRecord::new(name, CLASS::IN, 0, data));
            }
            reply.questions.push(question);
        }
        reply.build_bytes_vec_compressed().ok()
    }
}
