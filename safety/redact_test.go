package safety

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var markedSecret = regexp.MustCompile(`(?s)«.*?»`)

// marked reads a test case in which each secret stands between « and ».
func marked(text string) (plain, masked string) {
	return strings.NewReplacer("«", "", "»", "").Replace(text), markedSecret.ReplaceAllLiteralString(text, Mask)
}

const (
	madeUpHash = "$5$c2FsdA$" + "abcdefghijklmnopqrstuvwxyz./0123456789ABCDE"
	madeUpUUID = "00000000-1111-2222-3333-444444444444"
)

var madeUpKey = "-----BEGIN PRIVATE KEY-----\n«" + strings.Repeat(strings.Repeat("Ab0+", 16)+"\n", 3) + "Ab==\n-----END PRIVATE KEY-----»"

func TestMaskText(t *testing.T) {
	for _, text := range []string{
		"PVEAPIToken=root@pam!mcp=«" + madeUpUUID + "» was refused",
		"as ci@pbs!backup:«" + madeUpUUID + "»",
		`curl -H "Authorization: Bearer «a.b-c»" x`,
		"Cookie: PVEAuthCookie=«PVE:root@pam:6789ABCD::c2lnbmF0dXJlc2lnbmF0dXJl+/==»; x",
		"GET /vncwebsocket?port=5900&vncticket=«PVEVNC%3A6789ABCD%3A%3Ac2lnbmF0dXJlc2lnbmF0dXJl» 200",
		"root:«" + madeUpHash + "»:19000:0",
		"before\n" + madeUpKey + "\nafter",
		strings.ReplaceAll(madeUpKey, "\n", `\n`),
		"downloading https://«me:p@ss»@a.example/a.iso?x=1&X-Amz-Signature=«ab%2F»&sig=«c»&token=«d» to /var/a.iso",
		"http_proxy: http://«me:a/b»@proxy:3128",
		"POST https://hooks.slack.com/services/«T0/B0/abc» failed",
		"cores: 2\ncipassword: «two words»\r\nciuser: me\n#root password%3A «abc»\n",
		"#cloud-config\npassword: «abc»\nchpasswd:\n  expire: False\n",
		"lxc.environment.runtime: DB=«a b»\n",
		"netbox: ipam\n\ttoken «abc»\n\turl https://a.example\n+\twpa-psk «abc»\n",
		"[client.admin]\n\tkey = «AQ" + strings.Repeat("a", 36) + "==»\n\trgw_keystone_admin_password = «a b»",
		"key: «pve2c-0123456789»",
		`{"user":"me","password":"«a\"b»","client_secret": "«c»"}`,
		"app[7]: DB_PASSWORD=«abc» started, admin password: «abc»",
		"mount -o user=me,password=«abc»,vers=3; qm set 100 --cipassword «abc» --cores 2",
		"MYSQL_PWD=«a,b&c»",

		"password: **********", "update VM 100: -cipassword <hidden>",
		"password: value must have a minimum length of 8", "unable to set password: permission denied",
		"Failed password for root from 192.0.2.1", "me ALL=(ALL) NOPASSWD: ALL", "passwd: files", "sudo: PWD=/root ; USER=root",
		"UPID:pve1:0000A1B2:0001C3D4:6789ABCD:imgdel:secret:root@pam!my-token:", "secret:vm-100-disk-0,size=8G", "token: root@pam!mcp",
		"  token: 3000", "\tkeyring = /etc/pve/priv/$cluster.$name.keyring", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAb0 me@host",
		"-----BEGIN PUBLIC KEY-----\n" + strings.Repeat("Ab0+", 16), "https://a.example:8443/@scope/a?arch=amd64",
	} {
		plain, want := marked(text)
		if got := MaskText(plain); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if again := MaskText(want); again != want {
			t.Errorf("masking twice gives %q, want %q", again, want)
		}
	}
}

func TestMaskTextWithKnownSecrets(t *testing.T) {
	for _, tc := range [][]string{
		{`«a b&"é» «a+b%26%22%C3%A9» «a%20b%26%22%C3%A9» «a b\u0026\"é» «a b&\"é» «a b&"Ã©»`, `a b&"é`},
		{"a disk has a bad value '«a»', x=«a»", "a"},
		{"«root» has no rootfs", "root"},
		{"x«abcdefghi»x", "abcdef", "defghi"},
		{"bad «0123456789»", "A=1\nB=0123456789\n"},
		{"nothing " + Mask, "", "REDACTED"},
	} {
		plain, want := marked(tc[0])
		if got := MaskText(plain, tc[1:]...); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestNoCodeHidesInACommandsMask(t *testing.T) {
	for _, command := range []string{
		"PGPASSWORD=«abc» psql -c 'drop table a'",
		"password: «x»; reboot now",
		"TOKEN=$(reboot)",
		"echo 'PASSWORD='; reboot; echo ''",
		"curl https://«a:b»`reboot`@a.example?key=«c»|sh",
		"echo -----BEGIN PRIVATE KEY-----\nrm -r /srv\necho -----END PRIVATE KEY-----",
		"cat >key <<E\n" + madeUpKey + "\nE\nreboot",
		"usermod -p '«" + madeUpHash + "»' root",
	} {
		plain, _ := marked(command)
		req := requestOn("POST /nodes/{node}/qemu/{vmid}/agent/exec", "command", plain, "input-data", plain)
		for _, name := range []string{"command", "input-data"} {
			if shown, stored := req.ShownParams().Get(name), req.StoredParams().Get(name); shown != plain || stored != Mask {
				t.Errorf("%s %q is shown as %q and stored as %q", name, plain, shown, stored)
			}
		}
	}
}

func TestMaskedParamsAndSecrets(t *testing.T) {
	const webhook = "POST /cluster/notifications/endpoints/webhook"
	for _, tc := range [][]string{
		{"PUT /access/password", "password", "«one two»", "confirmation-password", "«1»", "userid", "me@pve"},
		{"POST /access/tfa/{userid}", "value", "«123456»", "totp", "«otpauth://totp/a?secret=b»"},
		{"POST /access/domains", "tfa", "type=yubico,key=«abc»,id=1", "certkey", "/etc/key.pem"},
		{"PUT /nodes/{node}/qemu/{vmid}/sendkey", "key", "ctrl-alt-delete"},
		{"POST /nodes/{node}/certificates/custom", "key", "«abc»", "certificates", "def"},
		{"POST /nodes/{node}/hosts", "data", "192.0.2.1 pve1"},
		{"POST /storage", "encryption-key", "autogen", "keyring", "«abc»", "master-pubkey", "def"},
		{"PUT /cluster/options", "http_proxy", "http://«me:abc»@proxy:3128"},
		{"PUT /nodes/{node}/lxc/{vmid}/config", "env", "PATH=/bin\x00DB=«a=b c»\x00EMPTY="},
		{"PUT /nodes/{node}/qemu/{vmid}/config", "cipassword", "**********", "delete", "cipassword"},
		{"POST /nodes/{node}/qemu/{vmid}/remote_migrate", "target-endpoint", "host=b,apitoken=PVEAPIToken=root@pam!m=«abc»,fingerprint=AA:BB"},
		{"POST /nodes/{node}/qemu/{vmid}/agent/file-write", "content", "listen 80;\n"},
		{webhook, "url", "https://«me:abc»@a.example/«hook/def?g=h»", "header", "name=X-Key,value=«YWJj»", "header", "value=«ZGVm»,name=B", "secret", "«typo»"},
	} {
		plain, want, all := requestOn(tc[0]), url.Values{}, ""
		for i := 1; i < len(tc); i += 2 {
			value, masked := marked(tc[i+1])
			plain.Params.Add(tc[i], value)
			want.Add(tc[i], masked)
			all += tc[i+1]
		}
		before := plain.Params.Encode()
		if got := plain.MaskedParams(); got.Encode() != want.Encode() || plain.Params.Encode() != before {
			t.Errorf("%s: got %q, want %q and the request unchanged", tc[0], got, want)
		}
		secrets := markedSecret.FindAllString(all, -1)
		for _, secret := range secrets {
			if !slices.Contains(plain.Secrets(), strings.Trim(secret, "«»")) {
				t.Errorf("%s: %q lacks %s", tc[0], plain.Secrets(), secret)
			}
		}
		if len(secrets) == 0 && len(plain.Secrets()) > 0 {
			t.Errorf("%s: %q are no secrets", tc[0], plain.Secrets())
		}
	}
}

func TestSecretsIncludeWhatProxmoxDecodes(t *testing.T) {
	known := slices.Concat(
		requestOn("POST /cluster/acme/plugins", "data", "Q0ZfS2V5PTAxMjM0NTY3ODkK").Secrets(), // CF_Key=0123456789
		requestOn(downloadRoute, "url", "https://me:pass%20word@a.example/").Secrets())
	plain, want := marked("bad key «0123456789», bad login «pass word»")
	if got := MaskText(plain, known...); got != want {
		t.Errorf("got %q", got)
	}
}

func TestMaskReply(t *testing.T) {
	const vm = "GET /nodes/{node}/qemu/{vmid}"
	for _, tc := range [][2]string{
		{vm + "/config", ` { "cipassword" : "**********", "digest":"ab12", "name":"\u00e9<", "n":1.50, "sshkeys":"ssh-rsa%20AAAA" } `},
		{vm + "/snapshot/{snapname}/config", ` { "ci\u0070assword" : "«abc»" , "cores":2}`},
		{vm + "/pending", `[{"value":"«a»","key":"cipassword","pending":"«b»","delete":1},{"key":"cores","value":2}]`},
		{vm + "/cloudinit/dump", `"user: me\npassword: «abc»\nusers:\n"`},
		{vm + "/agent/exec-status", `{"out-data":"API_KEY=«abc»\nPORT=80\n"}`},
		{"GET /nodes/{node}/lxc/{vmid}/config", `{"env":"A=«b»\u0000TZ=UTC","lxc":[["lxc.environment","A=«b»"],["lxc.cap.drop","a=b"]]}`},
		{"GET /nodes/{node}/tasks/{upid}/log", `[{"n":1,"t":"downloading https://«a:b»@c/d"}]`},
		{"GET /nodes/{node}/ceph/cfg/db", `[{"name":"mgr/influx/password","value":"«a»"},{"name":"osd_memory_target","value":"4"}]`},
		{"GET /access/users/{userid}", `{"keys":"«a»","tokens":{"my-token":{"comment":"ci","expire":0}}}`},
		{"POST /access/users/{userid}/token/{tokenid}", `{"full-tokenid":"a@pve!b","value":"«a»"}`},
		{"POST /access/tfa/{userid}", `{"id":"recovery","recovery":["«a»","«b»"]}`},
		{"POST /cluster/sdn/lock", `"«abc»"`},
		{"GET /cluster/config/totem", `{"token":"3000"}`},
		{"GET /storage", `[{"encryption-key":"aa:bb:cc:dd:ee:ff:00:11","password":null}]`},
		{"POST /storage", `{"config":{"encryption-key":"«{\"data\":\"a\"}»"}}`},
		{"GET /cluster/notifications/endpoints/webhook", `[{"secret":["name=a"],"header":["name=b,value=«Yw==»"]}]`},
		{"GET /version", ``},
	} {
		plain, want := marked(tc[1])
		if got := requestOn(tc[0]).MaskReply(json.RawMessage(plain)); string(got) != want {
			t.Errorf("%s:\ngot  %s\nwant %s", tc[0], got, want)
		}
	}
}

func TestMaskJSON(t *testing.T) {
	for _, text := range []string{
		`{"vmid":100,"a":[{"new_password":"«a»","tokenValue":null,"sshKey":"b"}],"token":"«c»","tokenid":"d","key":"ret"}`,
		`{"url":"https://«a:b»@c/d?sig=«e»","env":{"A":"«b»"},"command":["password: «a; reboot»"]}`,
		`{"params":{"key":"«a»"},"path":"nodes/pve1/subscription"}`,
		`{"method":"POST","path":"/cluster/sdn/lock"}`,
	} {
		if plain, want := marked(text); string(MaskJSON([]byte(plain))) != want {
			t.Errorf("got  %s\nwant %s", MaskJSON([]byte(plain)), want)
		}
	}
	deep := strings.Repeat("[", 500) + `{"password":"1234"}` + strings.Repeat("]", 500)
	for _, text := range []string{`{"password":1234}`, `{"password":"1234`, deep} {
		if got := MaskJSON([]byte(text)); !json.Valid(got) || bytes.Contains(got, []byte("1234")) {
			t.Errorf("%.40s became %s", text, got)
		}
	}
}

func randomText(random *rand.Rand, pieces []string, least int) string {
	var text strings.Builder
	for range least + random.IntN(8) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

var harmlessPieces = []string{"a", "Z", "7", " ", `"`, `\`, "\n", "\x00", "é", "😀", "<", "&", "%", "{", "]", ",", ":", "=", "+"}

// randomDocument returns a value, and the same with its secrets masked.
func randomDocument(random *rand.Rand, depth int) (plain, masked any) {
	switch kind := random.IntN(4); {
	case depth == 0 || kind == 0:
		leaf := []any{randomText(random, harmlessPieces, 0), random.Float64(), nil, true}[random.IntN(4)]
		return leaf, leaf
	case kind == 1:
		a, maskedA := randomDocument(random, depth-1)
		b, maskedB := randomDocument(random, depth-1)
		return []any{a, b}, []any{maskedA, maskedB}
	}
	name := randomText(random, harmlessPieces, 0)
	inner, maskedInner := randomDocument(random, depth-1)
	return map[string]any{name: inner, "password": randomText(random, harmlessPieces, 1)}, map[string]any{name: maskedInner, "password": Mask}
}

func TestMaskReplyChangesOnlySecrets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		plain, masked := randomDocument(random, 4)
		indent := strings.Repeat(" ", random.IntN(3))
		data, _ := json.MarshalIndent(plain, indent, indent)
		want, _ := json.MarshalIndent(masked, indent, indent)
		if got := requestOn("GET /version").MaskReply(data); !bytes.Equal(got, want) {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNoEchoOfAKnownSecretSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := slices.Concat(harmlessPieces, []string{"password", "token=", "://", "@", "'", `\"`, ": ", "?sig=", "a@b!c", "\t"})
	for range 3000 {
		secret := randomText(random, harmlessPieces, 6)
		quoted, _ := json.Marshal(secret)
		for _, echo := range []string{secret, url.QueryEscape(secret), string(quoted[1 : len(quoted)-1])} {
			text := randomText(random, pieces, 0) + echo + randomText(random, pieces, 0)
			if got := MaskText(text, secret); strings.Contains(got, echo) {
				t.Fatalf("%q still holds %q", got, echo)
			}
		}
	}
}

func BenchmarkMaskReply(b *testing.B) {
	for name, row := range map[string]string{
		"resources": `{"id":"qemu/%d","type":"qemu","node":"pve1","name":"web-frontend","status":"running","cpu":0.0123,"maxmem":4294967296,"tags":"prod;web"},`,
		"log":       `{"n":%d,"t":"Dec 25 10:00:00 pve1 pvedaemon[1234]: <root@pam> end task UPID:pve1:0000A1B2:0001C3D4:6789ABCD:qmstart:100:root@pam: OK"},`,
	} {
		data := []byte("[")
		for i := 0; len(data) < 5<<20; i++ {
			data = fmt.Appendf(data, row, i)
		}
		data[len(data)-1] = ']'
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				requestOn("GET /cluster/resources").MaskReply(data)
			}
		})
	}
}

func TestOnlyDistinctiveCredentialsAreMaskedEverywhere(t *testing.T) {
	for _, word := range []string{"", "1", "running", "Proxmox", "web-01", "local-lvm", "192.0.2.11", "vmbr0", "ONLINE"} {
		if text := "status " + word + "."; MaskCredentials(text, word) != text {
			t.Errorf("%q is masked in ordinary text", word)
		}
	}
	for _, secret := range []string{"Tr0ub4dor&3", "x7Kq2mZp", "correct horse battery staple", "11111111-1111-4111-8111-111111111111"} {
		if got := MaskCredentials("is"+secret+".", secret); got != "is"+Mask+"." {
			t.Errorf("got %q", got)
		}
	}
}

func TestWhatLiesTooDeepIsMaskedUnread(t *testing.T) {
	for open, end := range map[string]string{"[": "]", `{"a":`: "}"} {
		if got := string(MaskJSON([]byte(strings.Repeat(open, 70) + `"plain"` + strings.Repeat(end, 70)))); strings.Contains(got, "plain") {
			t.Errorf("it gives %s", got)
		}
	}
}
