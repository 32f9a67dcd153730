package api

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration is a [time.Duration] that is a number of seconds in JSON.
type Duration time.Duration

// Forever is a wait with no time limit.
const Forever = Duration(100 * 365 * 24 * time.Hour)

// Seconds returns a Duration of s seconds, at most [Forever] either way.
func Seconds(s float64) Duration {
	limit := float64(Forever)
	return Duration(math.Round(max(-limit, min(s*float64(time.Second), limit))))
}

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.Std().String() }

// MarshalJSON writes d as seconds.
func (d Duration) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, d.Std().Seconds(), 'f', -1, 64), nil
}

// UnmarshalJSON reads seconds.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var s float64
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("%.40s is not a number of seconds", data)
	}
	*d = Seconds(s)
	return nil
}

// ParseDuration reads "30s", "5m", "7d" or bare seconds.
func ParseDuration(text string) (Duration, error) {
	text = strings.TrimSpace(text)
	if s, ok := quantity(text); ok {
		return Seconds(s), nil
	}
	if days, ok := quantity(strings.TrimSuffix(text, "d")); ok {
		return Seconds(days * 24 * 60 * 60), nil
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return min(Duration(d), Forever), nil
	}
	return 0, Errorf(Invalid, "%q is not a duration; write 30s, 5m, 2h or a number of seconds", text)
}

// ParseSize reads "512M", "2GB", "64MiB" or bare bytes. Every unit is a power of 1,024.
func ParseSize(text string) (int64, error) {
	upper := strings.ToUpper(strings.TrimSpace(text))
	digits := strings.TrimRight(upper, "KMGTIB ")
	unit := strings.TrimSpace(upper[len(digits):])
	if n, ok := quantity(digits); ok {
		for power, prefix := range []string{"", "K", "M", "G", "T"} {
			known := unit == prefix || unit == prefix+"B" || prefix != "" && unit == prefix+"IB"
			if size := n * float64(int64(1)<<(10*power)); known && size < 1<<62 {
				return int64(size), nil
			}
		}
	}
	return 0, Errorf(Invalid, "%q is not a size; write 512M, 2GB or a number of bytes", text)
}

// FormatSize writes a number of bytes for a person to read.
func FormatSize(bytes int64) string {
	size, unit := float64(bytes), "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size < 1024 {
			break
		}
		size, unit = size/1024, next
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + unit
}

func quantity(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= 0 && !math.IsInf(n, 0)
}
