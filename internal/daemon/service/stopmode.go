package service

import (
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/keeper/proto"
)

// offerStopModes passes a spec's stop mode on to the keeper, which does the stopping.
func (s *Service) offerStopModes() {
	s.Extend(Extension{
		Validate: func(spec api.Spec) error {
			if _, err := api.ParseStopMode(string(spec.StopMode)); err != nil && spec.StopMode != "" {
				return invalid("%v", err)
			}
			if spec.StopMode != api.StopMain {
				return nil
			}
			if err := s.Registry.Keeper.Require(proto.FeatureStopMain); err != nil {
				return api.Errorf(api.Unsupported, "%v", err)
			}
			return nil
		},
	})
	s.Registry.AddObserver(registry.Observer{
		Spawning: func(run *registry.Run, spec *proto.Spec) { spec.StopMainFirst = run.Process.StopMode == api.StopMain },
	})
}
