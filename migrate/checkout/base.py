"""The commit that a change is measured from."""

from dataclasses import dataclass
from pathlib import Path

from codemods.manifests.formats import is_manifest
from codemods.syntax.layout import SUPPORT_MODULE
from migrate.checkout.declared import Declared, name_of
from migrate.checkout.git import GitError, answer, git, listed, repository_of, untracked
from migrate.failure import Failure

TRUNKS = ("upstream/HEAD", "origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "develop")
TODO = "TODO(migrate)"
MAX_COMMITS = 20


@dataclass(frozen=True)
class Base:
    repository: Path
    commit: str
    name: str

    def __str__(self) -> str:
        return self.commit[:7] if self.commit.startswith(self.name) else f"{self.name} ({self.commit[:7]})"

    def files(self, project: Path) -> list[str]:
        return listed(project, "ls-tree", "-r", "--name-only", self.commit)

    def is_migrated(self, project: Path) -> bool:
        has_support = any(Path(name).stem == SUPPORT_MODULE for name in self.files(project))
        return has_support or not self._declared(project).admits_legacy

    def _declared(self, project: Path) -> Declared:
        names = [name for name in self.files(project) if is_manifest(Path(name)) and name_of(Path(name)) == name]
        return Declared({project / name: git(project, "show", f"{self.commit}:./{name}") for name in names})

    def changes(self, project: Path) -> list[str]:
        """The files that differ in the working tree. Of those that git does not know, only code counts."""
        tracked = listed(project, "diff", "--name-only", "--relative", "--no-renames", self.commit, "--")
        return tracked + [name for name in untracked(project) if name.endswith(".py")]


def find_base(project: Path, reference: str | None = None, *, will_change: bool = False) -> Base:
    """HEAD while the migration is uncommitted. Once it is committed, the place where the branch left the trunk."""
    repository = repository_of(project)
    if repository is None:
        raise Failure(f"{project} is not in a git repository, so there is no old version to compare it with")
    if reference is not None:
        if commit := answer(project, "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}"):
            return Base(repository, commit, reference)
        raise Failure(f"--base: git knows no commit by the name {reference!r}")
    try:
        head = Base(repository, git(project, "rev-parse", "--verify", "HEAD").decode().strip(), "HEAD")
    except GitError as error:
        raise Failure(f"{repository} has no commit to compare with ({error.cause})") from None
    is_dirty, is_migrated = will_change or bool(head.changes(project)), head.is_migrated(project)
    if is_dirty and not is_migrated:
        return head
    forks = {commit: trunk for trunk in TRUNKS if (commit := answer(project, "merge-base", "HEAD", trunk))}
    forks.pop(head.commit, None)
    if not forks:
        return (is_migrated and _before_migration(head, project, is_dirty)) or head
    newest = git(project, "merge-base", "--independent", *forks).decode().split()[0]
    return Base(repository, newest, f"the merge base with {forks[newest]}")


def _before_migration(head: Base, project: Path, is_dirty: bool) -> Base | None:
    """On the trunk itself, a migration is still the matter at hand if it is the last commit or has notes left in it."""
    has_notes = answer(project, "grep", "--quiet", "--fixed-strings", TODO, "HEAD", "--", "*.py") is not None
    reach = MAX_COMMITS if has_notes else int(not is_dirty)
    commits = git(project, "rev-list", "--first-parent", "--skip=1", f"--max-count={reach}", "HEAD").decode().split()
    earlier = (Base(head.repository, commit, "the last commit on the old SDK") for commit in commits)
    return next((base for base in earlier if base.files(project) and not base.is_migrated(project)), None)
