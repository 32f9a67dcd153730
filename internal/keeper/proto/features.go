package proto

import (
	"fmt"
	"slices"
)

// Feature is something that the first keepers of this protocol could not do. Such a
// keeper ignores the fields of a Spec that it doesn't know, so ask before relying on one.
type Feature string

// The features. Their values are on the wire, and also name them in Require's error.
const (
	FeatureUsage    Feature = "usage totals"
	FeatureTimes    Feature = "log times"
	FeaturePriority Feature = "low priority"
	FeatureStopMain Feature = "stop mode main"
	FeatureHold     Feature = "holding output back"
	FeatureShrink   Feature = "shrinking logs"
)

// Features lists what a keeper of this build can do.
func Features() []Feature {
	return []Feature{FeatureUsage, FeatureTimes, FeaturePriority, FeatureStopMain, FeatureHold, FeatureShrink}
}

// Has reports whether the keeper has a feature.
func (c *Client) Has(feature Feature) bool { return slices.Contains(c.hello.Features, feature) }

// Require returns an ErrTooOld, worded for the user, if the keeper lacks a feature.
func (c *Client) Require(feature Feature) error {
	if c.Has(feature) {
		return nil
	}
	return &Error{ErrTooOld.Kind, fmt.Sprintf(
		"the running keeper (%s) is too old for %s; `tend daemon stop` ends it and its processes, and the next call starts a new one", c.hello.Version, feature)}
}
