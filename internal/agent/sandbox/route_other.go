//go:build !linux

package sandbox

import "errors"

func (*Network) claimAddresses() error { return errors.ErrUnsupported }
