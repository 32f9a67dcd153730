package home

import "errors"

// CanHandOver says that [Lock.HandOver] works on this system.
const CanHandOver = false

// HandOver fails here, where a process can't change its program.
func (*Lock) HandOver(string, []string, []string) error { return errors.ErrUnsupported }

// InheritedLock returns nil, since none is ever handed over.
func (Dir) InheritedLock() *Lock { return nil }
