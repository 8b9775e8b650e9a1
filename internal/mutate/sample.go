package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The halves. Whoever changes a checker or the generator reads the survivors of the tuning half only.
const (
	tuning   = "tuning"
	measured = "measured"
)

// allSites returns the sites of the protocol, in the tree that is the working directory.
func allSites() (sites []site, err error) {
	for _, folder := range protocol {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, fmt.Errorf("run this from the top of the repository: %w", err)
		}
		for _, entry := range entries {
			name := entry.Name()
			if filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || slices.Contains(observerFiles, name) {
				continue
			}
			source, err := os.ReadFile(filepath.Join(folder, name))
			if err != nil {
				return nil, err
			}
			found, err := findSites(folder+"/"+name, source)
			if err != nil {
				return nil, err
			}
			sites = append(sites, found...)
		}
	}
	return sites, nil
}

// half depends on nothing but the site, so no seed moves a mutant that was tuned on into the measured half.
func (s site) half() string {
	if sha256.Sum256([]byte(s.id))[0]%2 == 0 {
		return tuning
	}
	return measured
}

// sample draws up to count sites of a half. Each site's rank is its own, so a new site displaces at most one other.
func sample(sites []site, half string, seed uint64, count int) []site {
	rank := func(s site) []byte {
		hash := sha256.Sum256(fmt.Appendln(nil, seed, s.id))
		return hash[:]
	}
	drawn := slices.DeleteFunc(slices.Clone(sites), func(s site) bool { return s.half() != half })
	slices.SortFunc(drawn, func(a, b site) int { return bytes.Compare(rank(a), rank(b)) })
	return drawn[:min(count, len(drawn))]
}
