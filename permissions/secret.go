package permissions

import (
	"path/filepath"
	"strings"
)

// What makes a file secret. Names are in lower case.
const (
	secretFiles = ".env .envrc .netrc _netrc .npmrc .pypirc .pgpass .git-credentials .htpasswd .dev.vars " +
		".vault-token .s3cfg credentials.json credentials.toml credentials.yml credentials.yaml " +
		".credentials.json service-account.json secrets.json secrets.yml secrets.yaml secrets.toml kubeconfig"
	secretFolders = ".ssh .aws .gnupg .kube .azure .password-store"
	sshKeys       = "id_rsa id_dsa id_ecdsa id_ed25519"
	keyExtensions = ".key .pem .p12 .pfx .p8 .ppk .jks .keystore .kdbx .tfstate"
	// A name like .env.example is a template, which is there to be read.
	templateExtensions = ".example .sample .template .tmpl .dist .defaults .schema .md .ts .js .mjs .py .go"
	// Keys in these folders were made for tests, which must be able to read them.
	fixtureFolders = "testdata fixtures __fixtures__"
)

// SecretName reports whether a path names a secret file, or lies in a folder of keys. It looks at
// nothing but the name, in any letter case.
func SecretName(path string) bool {
	fixture := false
	names := strings.Split(filepath.ToSlash(path), "/")
	for i, name := range names {
		name = plainName(name)
		if strings.HasPrefix(name, ".") && listed(secretFolders, name) {
			return true
		}
		fixture = fixture || i >= len(names)-3 && listed(fixtureFolders, name)
	}
	name := plainName(names[len(names)-1])
	extension := filepath.Ext(name)
	switch {
	case listed(secretFiles, name), extension == ".env" && !listed(templateExtensions, "."+strings.TrimSuffix(name, ".env")):
		return true
	case strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_"):
		return !listed(templateExtensions, extension) && !listed(templateExtensions, "."+name[len(".env."):])
	case fixture:
		return false
	case extension == ".pem":
		return !certificateName(strings.TrimSuffix(name, extension))
	case strings.HasPrefix(name, "id_") && extension == "":
		return hasAnyPrefix(name, sshKeys)
	default:
		return listed(keyExtensions, extension)
	}
}

// certificateName reports whether a PEM file's name says that it is public.
func certificateName(name string) bool {
	if containsAny(name, "key priv") {
		return strings.Contains(name, "pub")
	}
	return name == "ca" || containsAny(name, "cert crt chain bundle pub")
}

// holdsSecret spares the many .npmrc files that hold settings and no token, where treating them as
// secret would break a build or hold up every search.
func holdsSecret(path string) bool {
	if filepath.Base(path) != ".npmrc" {
		return true
	}
	return !exists(path) || containsAny(readText(path), "_auth _password")
}

// secretVariable reports whether an environment variable looks like a credential.
func secretVariable(name, value string) bool {
	for part := range strings.SplitSeq(strings.ToUpper(name), "_") {
		if listed("KEY KEYS APIKEY PASS PAT AUTH DSN COOKIE", part) || containsAny(part, "SECRET PASSW CREDENTIAL") ||
			strings.HasSuffix(part, "TOKEN") {
			return !strings.HasPrefix(name, "GIT_CONFIG_KEY_")
		}
	}
	_, address, _ := strings.Cut(value, "://")
	user, _, hasUser := strings.Cut(address, "@")
	return hasUser && strings.Contains(user, ":")
}
