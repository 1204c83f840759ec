package specfile

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

func autoscale(to **metadv1.Autoscale) reader {
	return func(name string, n *yaml.Node) error {
		a := &metadv1.Autoscale{}
		*to = a
		return fields{
			"min":        count(&a.Min),
			"max":        count(&a.Max),
			"target":     share(&a.Target),
			"down_after": duration(&a.DownAfter),
		}.read(name, n)
	}
}

func share(to **float64) reader {
	return func(name string, n *yaml.Node) error {
		v, err := strconv.ParseFloat(strings.TrimSpace(n.Value), 64)
		if err != nil {
			return wrongValue(name, n, "a number", "Write a share of 1, such as 0.9.")
		}
		*to = &v
		return nil
	}
}
