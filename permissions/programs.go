package permissions

import (
	"strings"
	"sync"
)

// A program is what cairn knows about a command or subcommand. To teach it another, add a line to
// one of the tables below, and rows to testdata/commands.txt. What is not listed asks, and gets a
// grant that names all of its operands.
//
// Lists of options are separated by spaces. Risky must be complete. So must valued and files if the
// first operand is a pattern or a script, or an option's value would be taken for it.
type program struct {
	reads    bool // it changes nothing, so it runs unasked on the workspace
	operands use  // what it does with them

	valued string // options that take a value which is no path
	files  string // options that take a path
	joined string // letters that take the rest of their word as a value, and never the next word
	chdir  string // options that take the folder to work in
	risky  string // options that write, run or destroy: they ask, and a grant covers only that very command
	flags  string // harmless options without a value; only needed before a subcommand or a wrapped command

	subcommands   int  // how many levels of them follow
	sharesOptions bool // its subcommands take its options too
	wordOptions   bool // -abc is one option, not three

	runs      runs // what its first operand is
	skips     int  // operands before that one
	readsCode bool // it runs its input, if nothing else is given

	grant naming
	check func(*run) // looks at the operands, where the above cannot say it all
}

// runs says what a program makes of its first operand.
type runs int

const (
	nothing  runs = iota
	aScript       // a file to run
	aCommand      // a command, whose grant then includes this program
	inPlace       // a command, which is judged as if it stood alone
)

// naming says which operands a grant includes, after the program and its subcommands.
type naming int

const (
	byWords    naming = iota // those that look like further subcommands
	byName                   // none
	byOperands               // all
	byLine                   // all, and the options too
)

// riskyAnywhere are long options that are risky in every program that does more than read.
const riskyAnywhere = "--force --exec --eval --command --require --import --plugin --global --system --hard --delete " +
	"--prune --purge --prod --production --registry --index-url --privileged --unsafe-fixes"

// printsVersion reports whether a program does nothing but print when it has that one argument.
// Launchers that a project can redirect, such as yarn and cargo, are left out.
func printsVersion(program, arg string) bool {
	const printers = "git node npm python pip ruby perl php java gcc g++ clang make cmake bash docker uv deno bun rg jq gh"
	return listed("--version -V", arg) && listed(printers, program) ||
		arg == "-v" && listed("node npm ruby php", program) || arg == "-version" && program == "java"
}

// lookUp returns what the tables say about a program and its subcommands.
func lookUp(key string) (program, bool) {
	table.Do(func() {
		table.programs = map[string]program{}
		for _, group := range []map[string]program{readers(), wrappers(), fileTools(), gitCommands(), buildTools()} {
			for names, p := range group {
				// "git add,rm" stands for "git add" and "git rm".
				prefix := names[:strings.LastIndex(names, " ")+1]
				for name := range strings.SplitSeq(names[len(prefix):], ",") {
					table.programs[prefix+name] = p
				}
			}
		}
	})
	p, ok := table.programs[key]
	return p, ok
}

// table is filled on first use. A [sync.OnceValue] would be an initialization cycle, through the checks.
var table struct {
	sync.Once
	programs map[string]program
}

const grepValued = "-e --regexp -m --max-count -A -B -C --after-context --before-context --context "

func readers() map[string]program {
	text := func(p program) program { p.reads, p.operands, p.grant = true, ignores, byName; return p }
	names := func(p program) program { p.reads, p.operands, p.grant = true, lists, byName; return p }
	content := func(p program) program { p.reads, p.operands, p.grant = true, reads, byName; return p }
	return map[string]program{
		"echo,true,false,:,sleep,seq,yes,expr,tr,basename,dirname":             text(program{}),
		"which,whereis,type,uname,whoami,id,nproc,arch,uptime,df,free,getconf": text(program{}),

		"pwd":    text(program{check: checkPwd}),
		"printf": text(program{check: checkPrintf}),
		"test,[": text(program{check: checkTest}),
		"date":   content(program{valued: "-d --date", files: "-f --file -r", joined: "-I", risky: "-s --set", check: checkDate}),

		"ls":                names(program{valued: "--ignore", risky: "-L --dereference", check: checkLs}),
		"tree":              names(program{valued: "-L -I -P", files: "-o", risky: "-o -l -R --fromfile --hintro --houtro", check: checkLs}),
		"du":                names(program{valued: "-d --max-depth --exclude", risky: "-L --dereference --files0-from", check: checkLs}),
		"stat":              names(program{valued: "-c --format --printf"}),
		"realpath,readlink": names(program{}),
		"find":              names(program{wordOptions: true, check: checkFind}),
		"fd": names(program{
			valued: "-e --extension -t --type -E --exclude -d --max-depth", files: "--search-path --base-directory",
			risky: "-x -X --exec --exec-batch -L --follow",
		}),

		"cat": content(program{check: checkCat}),
		"nl,tac,rev,cmp,comm,join,fold,expand,od": content(program{}),
		"paste":                        content(program{valued: "-d"}),
		"hexdump,strings,column,cksum": content(program{risky: "-f"}),
		"md5sum,sha1sum,sha256sum,sha512sum,shasum": content(program{risky: "-c --check"}),
		"head,tail": content(program{valued: "-n -c --lines --bytes", check: checkFilter}),
		"wc":        content(program{risky: "--files0-from"}),
		"cut":       content(program{valued: "-d -f -c -b --delimiter --fields"}),
		"file":      content(program{risky: "-C --compile -f --files-from -m --magic-file -z -Z --uncompress"}),
		"base64":    content(program{valued: "-w", risky: "-o --output -i"}),
		"uniq":      content(program{valued: "-f -s -w", check: checkSecondIsOutput}),
		"xxd":       content(program{wordOptions: true, valued: "-l -s -c -g", check: checkSecondIsOutput}),
		"diff":      content(program{valued: "-U -x --exclude -I", risky: "-l --paginate --from-file --to-file", check: checkDiff}),
		"sort": content(program{
			valued: "-k -t --key --field-separator", files: "-o --output",
			risky: "-o --output -T --temporary-directory --compress-program --files0-from", check: checkFilter,
		}),
		"grep,egrep,fgrep": content(program{
			valued: grepValued + "--include --exclude --include-dir --exclude-dir -d --directories -D --devices --binary-files " +
				"--label --group-separator -X",
			files: "-f --file --exclude-from", check: checkGrep,
		}),
		"rg": content(program{
			valued: grepValued + "-g --glob --iglob -t --type -T --type-not --type-add --type-clear -r --replace -M --max-columns " +
				"-d --max-depth --maxdepth --max-filesize --sort --sortr --color --colors -j --threads -E --encoding --engine " +
				"--pre-glob --dfa-size-limit --regex-size-limit --context-separator --field-context-separator " +
				"--field-match-separator --path-separator --hyperlink-format --generate",
			files: "-f --file --ignore-file", flags: "--pretty", risky: "--pre --hostname-bin -z --search-zip", check: checkRipgrep,
		}),
		"sed": content(program{
			valued: "-e --expression", files: "-f --file", joined: "-i", risky: "-f --file -l --line-length", check: checkSed,
		}),
		"awk,gawk,mawk": content(program{valued: "-F -v", files: "-f", check: checkAwk}),
		"jq":            content(program{risky: "-f --from-file -L --library-path --run-tests", check: checkJq}),
		"gofmt":         content(program{wordOptions: true, valued: "-r", risky: "-cpuprofile", check: checkGofmt}),
		"go version":    names(program{}),
		"go env":        text(program{risky: "-w -u", check: checkGoEnv}),
	}
}

func wrappers() map[string]program {
	around := func(p program) program { p.reads, p.runs, p.grant = true, inPlace, byName; return p }
	interpreter := func(p program) program { p.runs, p.readsCode, p.grant = aScript, true, byName; return p }
	runner := func(p program) program { p.runs, p.grant = aCommand, byName; return p }
	return map[string]program{
		"timeout": around(program{skips: 1, valued: "-s --signal -k --kill-after", flags: "--foreground --preserve-status"}),
		"nice":    around(program{valued: "-n"}),
		"stdbuf":  around(program{valued: "-i -o -e"}),
		"time":    around(program{flags: "-p -v -l"}),
		"nohup":   around(program{}),
		"command": around(program{flags: "-v -V", check: checkCommand}),
		"env": around(program{
			valued: "-u --unset -S --split-string", chdir: "-C --chdir", risky: "-u --unset -S --split-string", check: checkEnv,
		}),
		"xargs": around(program{
			valued: "-I -n -P -L", files: "-a --arg-file", flags: "-0 -r -t --null --no-run-if-empty", check: checkXargs,
		}),
		"sudo,doas":         {runs: aCommand, valued: "-u -g", readsCode: true, grant: byLine},
		"exec,setsid,watch": {runs: aCommand, valued: "-n -a", grant: byLine},

		"bash,sh,dash,zsh,ksh": interpreter(program{valued: "-o", flags: "-c -e -u -x -l", check: checkShell}),
		"source,.":             interpreter(program{}),
		"python":               interpreter(program{valued: "-c -m -W -X", flags: "-u -B -O -I -q", risky: "-c"}),
		"node,tsx,ts-node": interpreter(program{
			valued: "-e -p --eval --print", flags: "--no-warnings --enable-source-maps", risky: "-e -p --eval --print",
		}),
		"ruby,perl,lua,Rscript": interpreter(program{valued: "-e", flags: "-w", risky: "-e"}),
		"php":                   interpreter(program{valued: "-r", risky: "-r"}),

		"psql,mysql,sqlite3,redis-cli,mongosh,ssh": {readsCode: true, grant: byLine},

		"npx,bunx,uvx":  runner(program{flags: "-y --yes --no-install"}),
		"npm exec":      runner(program{flags: "-y --yes"}),
		"pnpm exec,dlx": runner(program{}),
		"yarn exec,dlx": runner(program{}),
		"uv run":        runner(program{valued: "--extra --group --package", flags: "--frozen --locked --no-sync --dev --all-extras -q"}),
		"poetry run":    runner(program{}),
		"pipenv run":    runner(program{}),
		"bundle exec":   runner(program{}),
	}
}

func fileTools() map[string]program {
	return map[string]program{
		"mkdir":       {operands: writes, valued: "-m", grant: byName},
		"touch,rmdir": {operands: writes, grant: byName},
		"tee":         {operands: writes, grant: byName},
		"rm":          {operands: writes, risky: "-r -R --recursive", grant: byName},
		"cp,mv":       {operands: writes, files: "-t --target-directory", risky: "-s -l -L --link --symbolic-link", grant: byName, check: checkCopy},
		"ln":          {operands: writes, grant: byLine, check: checkCopy},

		"chmod,chown,truncate,shred,unlink": {operands: writes, grant: byLine},

		"curl,wget,scp,rsync,tar,zip,unzip,dd,install,patch,kill,pkill,killall,printenv": {grant: byLine},
	}
}

func gitCommands() map[string]program {
	const (
		diffRisky = "--output --ext-diff --textconv --submodule --ignore-submodules --show-signature -O -C --find-copies-harder " +
			"--line-prefix --stdin"
		logValued = "-n --max-count --since --until --author --grep -S -G -L"
	)
	read := func(p program) program {
		p.reads, p.risky, p.check = true, p.risky+" --help", checkGitRead
		return p
	}
	write := func(p program) program { p.grant, p.check = byName, checkGitWrite; return p }
	return map[string]program{
		"git": {
			subcommands: 1, chdir: "-C", valued: "-c --namespace --config-env", files: "--git-dir --work-tree",
			flags: "--no-pager -P --no-optional-locks", risky: "-c --git-dir --work-tree --namespace --config-env --exec-path",
		},
		"git status":               read(program{risky: "-v --verbose --ignore-submodules"}),
		"git diff,log,show,reflog": read(program{valued: logValued, files: "--output", flags: "--text", risky: diffRisky}),
		"git shortlog":             read(program{valued: "--since --author", risky: diffRisky}),
		"git rev-list":             read(program{valued: logValued, risky: diffRisky}),
		"git stash list,show":      read(program{risky: diffRisky}),
		"git blame":                read(program{valued: "-L", files: "--contents -S --ignore-revs-file", risky: diffRisky}),
		"git cat-file":             read(program{risky: "--batch --batch-command --batch-all-objects --textconv --filters"}),
		"git describe":             read(program{valued: "--match", risky: "--dirty --broken"}),
		"git worktree list":        read(program{}),
		"git remote get-url":       read(program{}),
		"git remote":               read(program{subcommands: 1, flags: "-v --verbose"}),
		"git config":               read(program{}),
		"git symbolic-ref":         read(program{risky: "-d --delete"}),
		"git ls-files":             read(program{valued: "-x", files: "-X --exclude-from"}),
		"git stash":                {subcommands: 1, valued: "-m", flags: "-u", grant: byName},
		"git worktree,submodule":   {subcommands: 1},
		"git submodule foreach":    {runs: aCommand, grant: byLine},

		"git rev-parse,merge-base,ls-tree,show-ref,show-branch,for-each-ref,name-rev": read(program{}),
		"git check-ignore,check-attr,count-objects,cherry,version":                    read(program{}),

		"git grep": read(program{
			valued: grepValued + "--max-depth --threads", files: "-f", flags: "--text",
			risky: "-O --open-files-in-pager --textconv --recurse-submodules",
		}),
		"git branch": read(program{
			valued: "--sort --format",
			risky:  "-d -D --delete -m -M --move -c -C --copy -f --force -u --set-upstream-to --unset-upstream --edit-description",
		}),
		"git tag": read(program{valued: "--sort --format -m", risky: "-d --delete -f --force -v --verify"}),

		"git add":      write(program{operands: reads, risky: "-f --force"}),
		"git commit":   write(program{valued: "-m --message --author", files: "-F --file", risky: "--amend -n --no-verify"}),
		"git checkout": write(program{valued: "-b -B", risky: "-f --force -B --ours --theirs"}),
		"git switch":   write(program{valued: "-c -C", risky: "-f --force -C --discard-changes"}),
		"git reset":    write(program{risky: "--hard --merge --keep"}),
		"git mv,rm":    write(program{operands: writes, risky: "-f --force -r"}),
		"git rebase":   write(program{risky: "-x --exec"}),

		"git merge,cherry-pick,revert,apply,am": write(program{valued: "-m", risky: "--unsafe-paths --no-verify"}),
		"git stash push,pop,apply":              write(program{valued: "-m"}),

		"git restore,clean": {operands: writes, grant: byLine},
		"git fetch,pull":    {risky: "--upload-pack -f"},
		"git push": {
			risky: "-f --force --force-with-lease -d --delete --mirror --all --no-verify --receive-pack --exec",
			grant: byOperands, check: checkGitPush,
		},

		"git clone,init,bisect,gc,notes,archive,format-patch,ls-remote,update-ref,update-index": {grant: byLine},
	}
}

func buildTools() map[string]program {
	const (
		packageRisky = "-g --global --script-shell --node-options --userconfig"
		goValued     = "-run -skip -bench -fuzz -count -timeout -tags -benchtime -fuzztime -p -parallel"
	)
	free := program{grant: byName}
	named := program{grant: byOperands}
	group := program{subcommands: 1}
	return map[string]program{
		"go": {
			subcommands: 1, sharesOptions: true, wordOptions: true, chdir: "-C", valued: goValued, files: "-o",
			risky: "-exec -toolexec -vettool -overlay -ldflags -gcflags -gccgoflags -compiler -modfile",
		},
		"go build,test,vet,list,doc,fmt,generate": free,
		"go run":           {runs: aScript, flags: "-race", grant: byName},
		"go get,install":   named,
		"go mod,work,tool": group,

		"cargo": {subcommands: 1, sharesOptions: true, valued: "-p --package --features --config -Z", flags: "-q --locked --offline", risky: "--config -Z"},

		"cargo build,check,test,clippy,fmt,doc,bench,tree": free,
		"cargo add,install": named,

		"npm,pnpm,yarn": {
			subcommands: 1, sharesOptions: true, chdir: "--prefix -C --dir --cwd", valued: "-w --workspace --filter",
			flags: "-s --silent -r", risky: packageRisky,
		},
		"npm run": group, "pnpm run": group, "yarn run": group, "bun run": group,
		"npm test": free, "pnpm test": free, "yarn test": free, "bun test": free,
		"npm install,i,add": named, "pnpm install,i,add": named, "yarn add": named, "bun install,add": named,
		"bun": {subcommands: 1, valued: "-e", risky: "-e " + packageRisky},

		"uv":                  {subcommands: 1, sharesOptions: true, chdir: "--directory", flags: "-q"},
		"uv sync,lock":        free,
		"uv add":              named,
		"uv pip,tool":         group,
		"uv pip install":      named,
		"pip install":         named,
		"pytest":              {valued: "-k -m -n -p -o", risky: "-p -o -c", grant: byName},
		"vitest,playwright":   group,
		"vitest run":          free,
		"playwright test":     free,
		"ruff check,format":   free,
		"golangci-lint run":   free,
		"make,just,task,rake": {files: "-f --file", chdir: "-C --directory", risky: "-f --file -E --eval", grant: byOperands, check: checkMake},

		"pip,poetry,pipenv,bundle,ruff,golangci-lint,deno,dotnet,swift,terraform,helm,brew,apt,apt-get,systemctl": group,

		"mypy,pyright,pylint,flake8,tsc,eslint,jest,mocha,rspec,shellcheck,staticcheck,unittest,phpunit": free,
		"prettier,black,isort,rustfmt,goimports,clang-format":                                            free,

		"docker,podman":           {subcommands: 1},
		"docker compose":          {subcommands: 1, files: "-f --file", valued: "-p --profile", risky: "-v"},
		"docker run,exec":         {grant: byLine},
		"docker compose run,exec": {grant: byLine},
		"kubectl":                 {subcommands: 1, sharesOptions: true, valued: "-n --namespace --context -o", risky: "--context"},
		"kubectl exec,delete":     {grant: byLine},
		"gh,aws,az,gcloud":        {subcommands: 2},
		"gh api":                  {grant: byLine},
	}
}
