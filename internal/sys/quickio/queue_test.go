package quickio

import (
	"io"
	"testing"
)

func TestAQueueWritesEverythingInOrderBeforeItFinishes(t *testing.T) {
	in, out := io.Pipe()
	ended := make(chan struct{})
	q := NewQueue(out, func() { close(ended) })
	for _, message := range []string{"one ", "two ", "three"} {
		q.Put([]byte(message))
	}
	if q.Finish(); q.Size() != 13 || q.Put([]byte("late")) {
		t.Errorf("with nobody reading, %d bytes wait, or a late message was taken", q.Size())
	}
	if got, err := io.ReadAll(in); err != nil || string(got) != "one two three" {
		t.Errorf("got %q, %v", got, err)
	}
	<-ended
}

func TestAQueueClosesWhenItsReaderHasGone(t *testing.T) {
	in, out := io.Pipe()
	ended := make(chan struct{})
	q := NewQueue(out, func() { close(ended) })
	q.Put([]byte("unread"))
	in.Close()
	if <-ended; q.Size() != 0 || q.Put([]byte("more")) {
		t.Errorf("%d bytes still wait, or another message was taken", q.Size())
	}
}
