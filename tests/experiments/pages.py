from schedbench.reporting.document import Document
from schedbench.reporting.figures import render
from schedbench.reporting.writers import as_markdown


def page_of(part):
    return as_markdown(Document("", [part.answer, *part.blocks]))


def pictures_of(part):
    """The names of those that draw."""
    pictures = Document("", part.blocks).pictures
    return {picture.name for picture in pictures if b"<svg" in render(picture.draw)}
