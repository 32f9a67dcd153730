package service

import (
	"cmp"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/request"
	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/text/match"
)

// define checks a request, and returns the definition of the process that it asks for.
func (c *call) define(launch Launch, streams proto.Streams) (registry.Definition, error) {
	def := registry.Definition{Kind: launch.Kind, Workspace: c.caller.Workspace, Owner: c.caller.Owner, Agent: launch.Agent,
		Request: c.caller.Request, Spec: launch.Spec, Streams: streams, AskGrace: launch.AskGrace}
	limits := c.svc.limits()
	if err := cmp.Or(c.svc.Validate(def.Spec), limits.CheckName("the owner", def.Owner), limits.CheckMonitor(launch.Monitor)); err != nil {
		return def, err
	}
	def.Starter = registry.Starter{Lease: c.caller.Lease, Agent: c.byAgent}
	if err := request.Inherit(c.r, &def, launch.Origin); err != nil {
		return def, err
	}
	for _, e := range c.svc.extensions {
		if e.Define != nil {
			if err := e.Define(c.caller, &def); err != nil {
				return def, err
			}
		}
	}
	return def, nil
}

// Validate checks all of a spec that doesn't depend on the caller or on what is running.
func (s *Service) Validate(spec api.Spec) error {
	err := s.limits().CheckSpec(spec)
	for _, e := range s.extensions {
		if err == nil && e.Validate != nil {
			err = e.Validate(spec)
		}
	}
	return err
}

// Compile checks a caller's regular expression, which an error calls what. It returns nil for an empty one.
func (s *Service) Compile(what, expr string) (*match.Pattern, error) {
	return s.limits().Compile(what, expr)
}

func (s *Service) limits() *request.Limits { return (*request.Limits)(&s.Registry.Settings.Limits) }

func invalid(format string, args ...any) error { return api.Errorf(api.Invalid, format, args...) }
