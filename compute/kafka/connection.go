package kafka

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// A connection is the part of a config that the source and the sink share: a topic, and how to reach it.
type connection struct {
	Brokers brokers     `json:"brokers"`
	Topic   string      `json:"topic"`
	TLS     tlsConfig   `json:"tls"`
	SASL    *saslConfig `json:"sasl"`

	options []kgo.Opt
}

// check must be called before connect. Its errors quote no value, since any may be a secret.
func (c *connection) check() error {
	if c.Topic == "" || len(c.Brokers) == 0 || slices.Contains(c.Brokers, "") {
		return errors.New("config fields brokers and topic are required")
	}
	c.options = []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.RequestRetries(len(c.Brokers)), kgo.DisableClientMetrics()}
	if err := kgo.ValidateOpts(c.options...); err != nil {
		return errors.Wrap(err, "config field brokers")
	}
	if c.TLS.on {
		config, err := c.TLS.build()
		if err != nil {
			return errors.Wrap(err, "config field tls")
		}
		c.options = append(c.options, kgo.DialTLSConfig(config))
	}
	if c.SASL != nil {
		mechanism, err := c.SASL.build()
		if err != nil {
			return errors.Wrap(err, "config field sasl")
		}
		c.options = append(c.options, kgo.SASL(mechanism))
	}
	return nil
}

// connect returns a client that leaves most retrying to its caller, who thus sees the errors.
func (c connection) connect(more ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(c.options, more)...)
}

// decodeStrictly is json.Unmarshal, but refuses unknown fields.
func decodeStrictly[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

type brokers []string

// UnmarshalJSON takes a list, or one string with commas.
func (b *brokers) UnmarshalJSON(data []byte) error {
	var list string
	if json.Unmarshal(data, &list) != nil {
		return json.Unmarshal(data, (*[]string)(b))
	}
	*b = strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

type tlsConfig struct {
	on bool
	tlsFields
}

// tlsFields hold certificates and keys as PEM text.
type tlsFields struct {
	CA         *string `json:"ca"`
	Cert       string  `json:"cert"`
	Key        string  `json:"key"`
	ServerName string  `json:"server_name"`
}

// UnmarshalJSON takes an object, or true to trust the machine's authorities.
func (t *tlsConfig) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		t.on = true
		return errors.Wrap(decodeStrictly(data, &t.tlsFields), "tls takes ca, cert, key and server_name")
	}
	// An empty "tls:" is likelier an unfinished wish for TLS than one for plain text.
	if string(data) == "null" || json.Unmarshal(data, (*flag)(&t.on)) != nil {
		return errors.New("tls must be true, false or an object")
	}
	return nil
}

func (t tlsFields) build() (*tls.Config, error) {
	config := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if t.CA != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(*t.CA)) {
			return nil, errors.New("ca holds no PEM certificate; to read it from a file, write ca: {secret_file: NAME}")
		}
	}
	if t.Cert != "" || t.Key != "" {
		pair, err := tls.X509KeyPair([]byte(t.Cert), []byte(t.Key))
		if err != nil {
			return nil, errors.Wrap(err, "cert and key must be a pair in PEM")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

type saslConfig struct {
	Mechanism string `json:"mechanism"`
	Username  string `json:"username"`
	Password  string `json:"password"`
}

func (s saslConfig) build() (sasl.Mechanism, error) {
	if s.Username == "" || s.Password == "" {
		return nil, errors.New("username and password are required")
	}
	switch strings.ToLower(s.Mechanism) {
	case "plain":
		return plain.Auth{User: s.Username, Pass: s.Password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: s.Username, Pass: s.Password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: s.Username, Pass: s.Password}.AsSha512Mechanism(), nil
	}
	return nil, errors.New("mechanism must be plain, scram-sha-256 or scram-sha-512")
}
