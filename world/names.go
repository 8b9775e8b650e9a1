package world

// Register gives some machines one name, as a DNS record or a list in a configuration file would.
func (w *World) Register(service string, addrs ...Addr) { w.services[service] = addrs }

// Lookup returns the addresses that a name was registered with. They must not be changed.
func (h *Host) Lookup(service string) []Addr { return h.machine.world.services[service] }
