package raftlog

import "fmt"

// Quiet is a raft.Logger that formats nothing, and turns Raft's fatal errors into panics.
type Quiet struct{}

//revive:disable:exported The methods are raft.Logger's.

func (Quiet) Debug(...any)                   {}
func (Quiet) Debugf(string, ...any)          {}
func (Quiet) Info(...any)                    {}
func (Quiet) Infof(string, ...any)           {}
func (Quiet) Warning(...any)                 {}
func (Quiet) Warningf(string, ...any)        {}
func (Quiet) Error(...any)                   {}
func (Quiet) Errorf(string, ...any)          {}
func (q Quiet) Fatal(v ...any)               { q.Panic(v...) }
func (q Quiet) Fatalf(text string, v ...any) { q.Panicf(text, v...) }
func (Quiet) Panic(v ...any)                 { panic("raft: " + fmt.Sprint(v...)) }
func (Quiet) Panicf(text string, v ...any)   { panic("raft: " + fmt.Sprintf(text, v...)) }
