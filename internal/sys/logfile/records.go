package logfile

import (
	"encoding/binary"
	"io"
	"iter"
	"math"
)

// recordSize is the size of a record in the stderr index and in the times: two numbers of 64 bits.
const recordSize = 16

func appendRecord(data []byte, first, second uint64) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, first), second)
}

func eachRecord(data []byte) iter.Seq2[uint64, uint64] {
	return func(yield func(first, second uint64) bool) {
		for len(data) >= recordSize && yield(binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])) {
			data = data[recordSize:]
		}
	}
}

// records follows a file of records, which grows and is now and then compacted.
type records struct {
	read int64 // bytes that next has returned
	last [recordSize]byte
}

// next returns the records written since the last call, or all of them, afresh.
func (r *records) next(path string) (data []byte, afresh bool, err error) {
	file, err := openReplaceable(path)
	if err != nil {
		return nil, r.read == 0, ignoreMissing(err)
	}
	defer file.Close()
	// If the last record has moved, the file has been compacted.
	var last [recordSize]byte
	if r.read > 0 {
		if _, err := file.ReadAt(last[:], r.read-recordSize); err != nil || last != r.last {
			r.read = 0
		}
	}
	afresh = r.read == 0
	data, err = io.ReadAll(io.NewSectionReader(file, r.read, math.MaxInt64-r.read))
	if data = data[:len(data)-len(data)%recordSize]; len(data) > 0 {
		r.read, r.last = r.read+int64(len(data)), [recordSize]byte(data[len(data)-recordSize:])
	}
	return data, afresh, err
}
