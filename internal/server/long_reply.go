package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"
)

// sendBytes is how much of a long reply is sent at once.
const sendBytes = 256 << 10

// longReply sends JSON as it is written, since the text of a long list is many times the size of its values. It keeps
// the first error, and does nothing after it.
type longReply struct {
	w      *reply
	unsent bytes.Buffer
	// waited is for the client, in all: one that reads slowly keeps its turn from others.
	waited time.Duration
	err    error
}

func (l *longReply) write(text []byte) {
	l.unsent.Write(text)
	if l.unsent.Len() >= sendBytes {
		l.flush()
	}
}

func (l *longReply) flush() {
	defer l.unsent.Reset()
	if l.err != nil {
		return
	}
	if !l.w.begun {
		l.w.begin(http.StatusOK, "application/json")
	}
	started := time.Now()
	l.err = l.w.sendBefore(started.Add(writeTimeout-l.waited), l.unsent.Bytes())
	l.waited += time.Since(started)
}

func encode[T any](l *longReply, value T) (text []byte) {
	if l.err == nil {
		text, l.err = json.Marshal(value)
	}
	return text
}

func writeValue[T any](l *longReply, value T) { l.write(encode(l, value)) }

// sendList is writeList for a whole reply.
func sendList[H, T any](w *reply, head H, name string, items []T, writeItem func(l *longReply, index int, item T)) error {
	l := &longReply{w: w}
	writeList(l, head, name, items, writeItem)
	l.write([]byte("\n"))
	l.flush()
	return l.err
}

// writeList writes an object: the fields of head, which has at least one, and then the items under a name.
func writeList[H, T any](l *longReply, head H, name string, items []T, writeItem func(l *longReply, index int, item T)) {
	l.write(bytes.TrimSuffix(encode(l, head), []byte("}")))
	l.write([]byte(`,"` + name + `":[`))
	for i := 0; i < len(items) && l.err == nil; i++ {
		if i > 0 {
			l.write([]byte(","))
		}
		writeItem(l, i, items[i])
	}
	l.write([]byte("]}"))
}
