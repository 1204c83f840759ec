package cli

import (
	"context"
	"crypto/tls"
	"net/url"

	"github.com/rogpeppe/go-internal/testscript"
	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"

	"github.com/metad/metad/test/internal/certs"
)

func makeCerts(ts *testscript.TestScript, args []string) {
	authority := certs.NewAuthority()
	for stem, c := range map[string]tls.Certificate{args[0] + "-ca": authority.Certificate, args[0]: authority.Issue("127.0.0.1")} {
		ts.Check(certs.Save(c, ts.MkAbs(stem)))
	}
}

// startEtcd starts an etcd that wants a client certificate, and the user metad, who has the keys under /metad.
func startEtcd(ts *testscript.TestScript, args []string) {
	stem, password := ts.MkAbs(args[0]), args[1]
	config := embed.NewConfig()
	config.Dir, config.LogLevel, config.TickMs, config.ElectionMs, config.BcryptCost = ts.MkAbs("etcd"), "fatal", 10, 100, 4
	config.ListenClientUrls = []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.ClientTLSInfo = transport.TLSInfo{CertFile: stem + ".pem", KeyFile: stem + ".key", TrustedCAFile: stem + "-ca.pem", ClientCertAuth: true}
	config.EnableGRPCGateway = false
	etcd, err := embed.StartEtcd(config)
	ts.Check(err)
	ts.Defer(etcd.Close)
	<-etcd.Server.ReadyNotify()

	ctx, server := context.Background(), etcd.Server
	check := func(_ any, err error) { ts.Check(err) }
	for _, name := range []string{"root", "metad"} {
		check(server.RoleAdd(ctx, &pb.AuthRoleAddRequest{Name: name}))
		check(server.UserAdd(ctx, &pb.AuthUserAddRequest{Name: name, Password: password}))
		check(server.UserGrantRole(ctx, &pb.AuthUserGrantRoleRequest{User: name, Role: name}))
	}
	keys := &authpb.Permission{PermType: authpb.Permission_READWRITE, Key: []byte("/metad/"), RangeEnd: []byte("/metad0")}
	check(server.RoleGrantPermission(ctx, &pb.AuthRoleGrantPermissionRequest{Name: "metad", Perm: keys}))
	check(server.AuthEnable(ctx, &pb.AuthEnableRequest{}))
	ts.Setenv("ETCD", etcd.Clients[0].Addr().String())
}
