//! Which addresses a grant stands for.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Public,
    /// The loopback, a private network, or anything else that the internet does not route.
    Private,
    /// Link-local addresses, and the others at which clouds hand out a machine's credentials.
    Metadata,
}

/// IANA's special-purpose blocks, with multicast and the reserved rest.
const PRIVATE_V4: [([u8; 4], u32); 13] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];
const METADATA_V4: [([u8; 4], u32); 3] = [([169, 254, 0, 0], 16), ([168, 63, 129, 16], 32), ([100, 100, 100, 200], 32)];

pub fn classify(address: IpAddr) -> Class {
    match address.to_canonical() {
        IpAddr::V4(address) => classify_v4(address),
        IpAddr::V6(address) => classify_v6(address),
    }
}

/// Whether the address is one of this machine's own, at which its services would answer.
pub fn is_own(address: IpAddr) -> bool {
    if_addrs::get_if_addrs().map_or(true, |interfaces| interfaces.iter().any(|own| own.ip() == address.to_canonical()))
}

fn classify_v4(address: Ipv4Addr) -> Class {
    let holds =
        |&(start, bits): &([u8; 4], u32)| (address.to_bits() ^ u32::from_be_bytes(start)).leading_zeros() >= bits;
    if METADATA_V4.iter().any(holds) {
        Class::Metadata
    } else if PRIVATE_V4.iter().any(holds) {
        Class::Private
    } else {
        Class::Public
    }
}

fn classify_v6(address: Ipv6Addr) -> Class {
    let embedded = |high: u16, low: u16| classify_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address in them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        [0xfe80..=0xfebf, ..] | [0xfd00, 0xec2, ..] | [0xfd20, 0xce, ..] => Class::Metadata,
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => Class::Private,
        [0x2000..0x4000, ..] => Class::Public,
        _ => Class::Private,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_class(class: Class, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(classify(address.parse().unwrap()), class, "{address}");
        }
    }

    #[test]
    fn only_routed_addresses_are_public() {
        assert_class(
            Class::Public,
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
             2606:4700::1 2001:4860::8888 ::ffff:8.8.8.8 64:ff9b::8.8.8.8",
        );
        assert_class(
            Class::Private,
            "0.0.0.0 0.1.2.3 127.0.0.1 127.255.0.9 10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 198.19.0.1
             224.0.0.1 255.255.255.255 :: ::1 fc00::1 fdab::1 fec0::1 ff02::1 2001:db8::1 2001::1",
        );
        assert_class(Class::Metadata, "169.254.169.254 169.254.0.1 168.63.129.16 fe80::1 febf::1 fd00:ec2::254");
    }

    #[test]
    fn an_ipv4_address_inside_an_ipv6_one_is_no_disguise() {
        assert_class(
            Class::Private,
            "::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::",
        );
        assert_class(Class::Metadata, "::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::1");
    }

    #[test]
    fn the_machine_knows_its_own_addresses() {
        assert!(is_own([127, 0, 0, 1].into()) && !is_own([203, 0, 113, 254].into()));
    }
}
