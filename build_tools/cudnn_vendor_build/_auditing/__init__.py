"""Read a framework's code for its uses of the frontend, and the gates around them.

This is an abstract interpreter. It works through the code once for all releases, and
keeps the set of releases that can get to each statement. A gate divides that set. A
use is a problem if a release that lacks it is still in the set.

Start at `analysis.of_files`. Then read `values`, `frames` and `statements`.

The steps of an audit, in order:

    promises      which frontends and backends to check
    api           what each of those frontends has
    files         which files are the project's own
    modules       which of them to parse, by what `scanning` sees in their text
    analysis      the passes through the code, and their result:
      program       makes one pass
      users         adds the modules that import a gate, or a use
      lessons       carries attributes from one pass to the next
      exposure      says which releases get to each function, through its callers
      coverage      says which uses a probe covers from elsewhere
    findings      the report of `audit`
    impact        the report of `diff --used-by`

The interpreter's data:

    values        what an expression may stand for, on each release
    frames        the variables and the releases at one point of the code
    records       what a pass writes down: uses, probes, checks and calls

The interpreter's rules, by the kind of code. A new way to guard a use goes here:

    statements    each statement. It hands on to `assignments`, `imports`,
                  `conditions` (if, match), `attempts` (try, with), and
                  `definitions` (def, class, decorators)
    expressions   each expression. It hands on to `variables`, `attributes`,
                  `sequences`, `dictionaries`, `constants` (arithmetic, strings),
                  and `comparisons` (version checks)
    calls         each call. It hands on to `arguments`, `classes`, `library`
                  (other people's functions), `shim` (ours), `probes` (hasattr,
                  signatures), and `marks` and `fixtures` (tests)

Words that the modules share:

    visit         one reading of a module, a class, or a function with some arguments
    followed      of a module: it is parsed and visited. Most modules are not
    telling       it comes from the frontend, or differs between releases
    obscure       it was made from the version, in a way that was not understood
    doubt         a branch on an obscure value. No use behind one is reported
"""
