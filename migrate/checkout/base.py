"""The commit that a change is measured from."""

from dataclasses import dataclass
from pathlib import Path

from codemods.manifests.formats import is_manifest
from migrate.checkout.declared import Declared
from migrate.checkout.git import GitError, answer, git, listed, repository_of, untracked
from migrate.failure import Failure

TRUNKS = ("upstream/HEAD", "origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Base:
    repository: Path
    commit: str
    name: str

    def __str__(self) -> str:
        return self.commit[:7] if self.commit.startswith(self.name) else f"{self.name} ({self.commit[:7]})"

    def declared(self, project: Path) -> Declared:
        names = [name for name in listed(project, "ls-tree", "--name-only", self.commit) if is_manifest(Path(name))]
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
    if (will_change or head.changes(project)) and head.declared(project).admits_legacy:
        return head
    forks = {commit: trunk for trunk in TRUNKS if (commit := answer(project, "merge-base", "HEAD", trunk))}
    forks.pop(head.commit, None)
    if not forks:
        return head
    newest = git(project, "merge-base", "--independent", *forks).decode().split()[0]
    return Base(repository, newest, f"the merge base with {forks[newest]}")
