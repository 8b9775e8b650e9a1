// Package small is a map for what is usually a handful of entries that come and go, such as a store's open requests.
//
// Go's map hashes every key, and draws a new seed each time that it empties. For so few entries, that costs several
// times as much as looking at each. The order of a Map's entries also depends only on its calls, as a run's must.
package small

import "iter"

// mostUnindexed is how many entries are searched one by one.
const mostUnindexed = 8

// A Map holds a value for each of some keys. The zero Map is empty.
// A pointer to one of its values is good only until an entry is added or deleted.
type Map[K comparable, V any] struct {
	entries []entry[K, V]
	// index has each entry's position, from when there are more than mostUnindexed until there are half as many.
	index map[K]int
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return len(m.entries) }

// position returns where key's entry is, or -1.
func (m *Map[K, V]) position(key K) int {
	if m.index != nil {
		if i, found := m.index[key]; found {
			return i
		}
		return -1
	}
	for i := range m.entries {
		if m.entries[i].key == key {
			return i
		}
	}
	return -1
}

// Find returns key's value, or nil.
func (m *Map[K, V]) Find(key K) *V {
	if i := m.position(key); i >= 0 {
		return &m.entries[i].value
	}
	return nil
}

// Get returns a copy of key's value, which is zero if it has none.
func (m *Map[K, V]) Get(key K) (value V) {
	if i := m.position(key); i >= 0 {
		return m.entries[i].value
	}
	return value
}

// Edit returns key's value, and first adds a zero one if it has none.
func (m *Map[K, V]) Edit(key K) *V {
	if i := m.position(key); i >= 0 {
		return &m.entries[i].value
	}
	last := len(m.entries)
	if last == cap(m.entries) {
		m.entries = append(make([]entry[K, V], 0, max(2*last, 2)), m.entries...)
	}
	m.entries = m.entries[:last+1]
	m.entries[last].key = key
	switch {
	case m.index != nil:
		m.index[key] = last
	case len(m.entries) > mostUnindexed:
		m.index = make(map[K]int, 2*mostUnindexed)
		for i := range m.entries {
			m.index[m.entries[i].key] = i
		}
	}
	return &m.entries[last].value
}

// Delete removes key's entry, if it has one.
func (m *Map[K, V]) Delete(key K) {
	if i := m.position(key); i >= 0 {
		m.deleteAt(i)
	}
}

// DeleteFunc removes the entries that unwanted picks.
func (m *Map[K, V]) DeleteFunc(unwanted func(K, *V) bool) {
	for i := len(m.entries) - 1; i >= 0; i-- {
		if unwanted(m.entries[i].key, &m.entries[i].value) {
			m.deleteAt(i)
		}
	}
}

// deleteAt fills the gap with the last entry. What lies past the end of entries is always zero.
func (m *Map[K, V]) deleteAt(i int) {
	last := len(m.entries) - 1
	if last <= mostUnindexed/2 {
		m.index = nil
	}
	if m.index != nil {
		m.index[m.entries[last].key] = i
		delete(m.index, m.entries[i].key)
	}
	if i != last {
		m.entries[i] = m.entries[last]
	}
	m.entries[last] = entry[K, V]{}
	m.entries = m.entries[:last]
}

// Clear removes every entry, and keeps the room that they took.
func (m *Map[K, V]) Clear() {
	clear(m.entries)
	m.entries, m.index = m.entries[:0], nil
}

// All yields the entries. None may be added or deleted meanwhile.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for i := range m.entries {
			if !yield(m.entries[i].key, m.entries[i].value) {
				return
			}
		}
	}
}

// Keys yields the keys of All.
func (m *Map[K, V]) Keys() iter.Seq[K] {
	return func(yield func(K) bool) {
		for key := range m.All() {
			if !yield(key) {
				return
			}
		}
	}
}
