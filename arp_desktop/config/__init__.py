"""The files that owners edit: arp.json, host.yaml, contacts.yaml and KyberBot's own."""
